"""Random bodies of many plans, whole or damaged, whose every vertex has a known place on a canonical body."""

from shapematch.figures.zoo.damage import DAMAGES
from shapematch.figures.zoo.drawing import PLANS, ZooPair, draw_pair, draw_specimen
from shapematch.figures.zoo.specimen import ZooShape

__all__ = ["DAMAGES", "PLANS", "ZooPair", "ZooShape", "draw_pair", "draw_specimen"]

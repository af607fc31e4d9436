"""Carry what is painted, rigged or modelled on one shape over to another."""

from shapematch.tools.transfer.wrapping import landed_vertices

__all__ = ["landed_vertices"]

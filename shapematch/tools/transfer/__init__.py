"""Carry what is painted, rigged or modelled on one shape over to another."""

from shapematch.tools.transfer.attributes import ATTRIBUTES, transfer, transfer_labels, transfer_values
from shapematch.tools.transfer.poses import transfer_poses
from shapematch.tools.transfer.wrapping import wrap

__all__ = ["ATTRIBUTES", "transfer", "transfer_labels", "transfer_poses", "transfer_values", "wrap"]

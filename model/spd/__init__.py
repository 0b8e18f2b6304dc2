"""Layers for symmetric positive definite matrices."""

from handcue.model.spd.functional import gaussian_map
from handcue.model.spd.layers import BiMap, GaussAgg, LogEig, ReEig, VecMat

__all__ = ["BiMap", "GaussAgg", "LogEig", "ReEig", "VecMat", "gaussian_map"]

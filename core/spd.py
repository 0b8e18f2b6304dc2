"""Networks on symmetric positive definite matrices, for any skeleton. Needs the extra `train`."""

from handcue.exporters.checked import export_onnx
from handcue.model.networks.fg2019 import FG2019
from handcue.model.networks.fg2021 import FG2021
from handcue.model.spd import BiMap, GaussAgg, LogEig, ReEig, VecMat
from handcue.runtime.graph import Graph

__all__ = [
    "FG2019",
    "FG2021",
    "BiMap",
    "GaussAgg",
    "Graph",
    "LogEig",
    "ReEig",
    "VecMat",
    "export_onnx",
]

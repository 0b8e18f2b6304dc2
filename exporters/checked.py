"""Export that is refused unless ONNX gives what torch gives."""

import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import torch
from torch import Tensor, nn

from handcue.arrays import Array
from handcue.errors import BundleError
from handcue.exporters.graph import export_graph
from handcue.files import written_whole
from handcue.runtime.eigen import EigenRoute
from handcue.runtime.graph import Graph

# Largest difference allowed in any output, as a share of that output's size (or of 1).
TOLERANCE = 2e-3
_ROUTES = tuple(route for route in get_args(EigenRoute) if route != "auto")


def export_onnx(module: nn.Module, example: Tensor, path: str | Path) -> float:
    """Write a module of one tensor as a file with one `input` and one `output`, for any batch size.

    `example` is a batch of real inputs. Returns the file's largest difference from torch on them.
    """
    module = copy.deepcopy(module).to("cpu", torch.float32).eval()
    example = example.detach().to("cpu", torch.float32)
    with torch.no_grad():
        expected = module(example).numpy()
    # At another size than is checked, and never 1, which would broadcast.
    traced = {"input": example[[0] * (3 if len(example) == 2 else 2)]}
    with TemporaryDirectory() as scratch:
        written = Path(scratch, Path(path).name)
        axes = {name: {0: "batch"} for name in ("input", "output")}
        export_graph(module, traced, ["output"], written, axes)
        difference = worst_difference(written, {"input": example.numpy()}, [expected])
        with written_whole(Path(path)) as file:
            file.write(written.read_bytes())
    return difference


def worst_difference(path: Path, feeds: Mapping[str, Array], expected: Sequence[Array]) -> float:
    """Over each eigen route. Raises `BundleError` if it is too large."""
    worst = 0.0
    for route in _ROUTES:
        graph = Graph(path, route)
        for name, want, got in zip(graph.output_names, expected, graph.run({**feeds}), strict=True):
            difference = float(np.abs(got - want).max() / max(1, np.abs(want).max()))
            if not difference <= TOLERANCE:
                raise BundleError(
                    "export_mismatch",
                    f"Not exported: `{name}` of {path.name} differs from torch by "
                    f"{difference:.2g} on the {route} eigen route; {TOLERANCE} is allowed.",
                )
            worst = max(worst, difference)
    return worst

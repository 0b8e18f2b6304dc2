"""A bundle: a folder of ONNX graphs and a manifest. Loading one runs no pickle."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from handcue.arrays import Array
from handcue.errors import BundleError, describe
from handcue.runtime.eigen import EigenRoute
from handcue.runtime.graph import Graph
from handcue.runtime.manifest import FORMAT_VERSION, Manifest
from handcue.runtime.primer import PRIMER_FILE, Primer

DEFAULT_BUNDLE = Path(__file__).parent.parent / "bundles" / "default"
MANIFEST_FILE = "manifest.json"


class Runnable(Protocol):
    """An exported graph, or in training the torch module that will become one."""

    @property
    def input_shapes(self) -> Mapping[str, tuple[int | str, ...]]: ...

    def run(self, feeds: dict[str, Array]) -> list[Array]: ...


def zero_states(graph: Runnable, n_rows: int) -> dict[str, Array]:
    """What a graph that reads `joints` step by step remembers of hands that it has not seen."""
    return {
        name: np.zeros((n_rows, *map(int, shape[1:])), np.float32)
        for name, shape in graph.input_shapes.items()
        if name != "joints"
    }


class _Versioned(BaseModel):
    format_version: int


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass(frozen=True, eq=False)
class Bundle:
    name: str
    manifest: Manifest
    graphs: Mapping[str, Runnable]
    primer: Primer | None = None

    @classmethod
    def load(cls, folder: str | Path = DEFAULT_BUNDLE, eigen: EigenRoute = "auto") -> Self:
        folder = Path(folder)

        def refuse(reason: str) -> BundleError:
            return BundleError("bad_bundle", f"Cannot load the bundle {folder}: {reason}.")

        try:
            text = (folder / MANIFEST_FILE).read_bytes()
            version = _Versioned.model_validate_json(text).format_version
            if version > FORMAT_VERSION:
                raise refuse(
                    f"its format is {version} and this handcue reads up to {FORMAT_VERSION}; "
                    "upgrade handcue"
                )
            manifest = Manifest.model_validate_json(text)
            paths = {name: folder / f"{name}.onnx" for name in manifest.graph_names}
            for path in [*paths.values(), *[folder / PRIMER_FILE] * bool(manifest.teaching)]:
                if digest(path) != manifest.sha256.get(path.name):
                    raise refuse(f"{path.name} is damaged; export or copy it again")
        except OSError as error:
            raise refuse(f"{error.strerror}: {error.filename}") from None
        except ValidationError as error:
            raise refuse(f"{MANIFEST_FILE} is damaged ({describe(error.errors())})") from None
        graphs = {name: Graph(path, eigen) for name, path in paths.items()}
        primer = Primer.load(folder / PRIMER_FILE) if manifest.teaching else None
        return cls(folder.resolve().name, manifest, graphs, primer)

    def with_thresholds(self, **changes: float) -> Self:
        return replace(self, manifest=self.manifest.with_thresholds(**changes))

"""Checkpoints to a bundle, refused unless ONNX gives what torch gives."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from handcue.arrays import Array
from handcue.errors import BundleError
from handcue.exporters.checked import worst_difference
from handcue.exporters.graph import export_graph
from handcue.hands.tracks import stretched
from handcue.model.networks.network import GraphSpec
from handcue.model.networks.streaming import StreamingNetwork
from handcue.model.training.checkpoint import Checkpoint
from handcue.model.training.finetune.weights import save_weights
from handcue.model.training.stream.primer import primer_for
from handcue.model.training.stream.task import StreamRecipe
from handcue.runtime.bundle import MANIFEST_FILE, digest
from handcue.runtime.graph import Graph
from handcue.runtime.manifest import Manifest, TeachingSpec
from handcue.runtime.primer import PRIMER_FILE
from handcue.synthetic import perform


def export_bundle(checkpoints: Sequence[Checkpoint], folder: Path) -> dict[str, float]:
    """Write one bundle; a stream network and a clip network of the same labels may share it.

    Returns each graph's largest difference from torch. On any fault `folder` is left as it was.
    """
    check_replaceable(folder)
    manifest = _merged(checkpoints)
    networks = [checkpoint.network() for checkpoint in checkpoints]
    graphs = {name: spec for network in networks for name, spec in network.graphs().items()}
    folder.parent.mkdir(parents=True, exist_ok=True)
    # On the same disk, so that one that is full shows before any file is replaced.
    beside = folder if folder.is_dir() else folder.parent
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=beside) as scratch:
        paths = {name: Path(scratch, f"{name}.onnx") for name in graphs}
        differences = {name: export_checked(spec, paths[name]) for name, spec in graphs.items()}
        for network in networks:
            if isinstance(network, StreamingNetwork):
                save_weights(network, Path(scratch))
        for recipe in (checkpoint.recipe for checkpoint in checkpoints):
            if isinstance(recipe, StreamRecipe) and recipe.primer_crops:
                primer_for(recipe, Graph(paths["stream"])).save(Path(scratch, PRIMER_FILE))
                manifest = manifest.model_copy(update={"teaching": TeachingSpec()})
        digests = {path.name: digest(path) for path in sorted(Path(scratch).iterdir())}
        text = manifest.model_copy(update={"sha256": digests}).model_dump_json(indent=2)
        Path(scratch, MANIFEST_FILE).write_text(text + "\n", encoding="utf-8")
        folder.mkdir(exist_ok=True)
        for path in Path(scratch).iterdir():
            path.replace(folder / path.name)
    return differences


def check_replaceable(folder: Path) -> None:
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not (is_free or (folder / MANIFEST_FILE).exists()):
        raise BundleError("exists", f"{folder} holds something other than a bundle.")


def _merged(checkpoints: Sequence[Checkpoint]) -> Manifest:
    fields: dict[str, object] = {}
    training: dict[str, object] = {}
    scores: dict[str, float] = {}
    for checkpoint in checkpoints:
        manifest = checkpoint.manifest
        if manifest is None:
            raise BundleError("unfinished", "Training is not finished; run it on with --resume.")
        kind, labels = "stream" if manifest.stream else "clip", manifest.labels
        if kind in fields or fields.setdefault("labels", labels) != labels:
            raise BundleError(
                "mismatch", "A bundle joins one stream and one clip network, of the same labels."
            )
        fields[kind], training[kind] = getattr(manifest, kind), manifest.training
        fields |= {"stand_ins": manifest.stand_ins, "on_request": manifest.on_request}
        scores |= manifest.scores
    return Manifest.model_validate(fields | {"training": training, "scores": scores})


def export_checked(spec: GraphSpec, path: Path) -> float:
    """Export a graph, and hold each eigen route to torch, at other sizes than were traced."""
    traced = {name: torch.from_numpy(feed) for name, feed in _examples(spec, 2).items()}
    dynamic = {
        name: {axis: size for axis, size in enumerate(shape) if isinstance(size, str)}
        for name, shape in spec.inputs.items()
    }
    export_graph(spec.module, traced, spec.outputs, path, dynamic, floor_binds=spec.floor_binds)
    feeds = _examples(spec, 3)
    return worst_difference(path, feeds, spec.run(feeds))


def _examples(spec: GraphSpec, batch: int) -> dict[str, Array]:
    """Inputs with synthetic hands for `joints`, and small positive numbers for the rest."""
    rng = np.random.default_rng(batch)
    feeds = {}
    for name, shape in spec.inputs.items():
        sizes = [batch] + [
            spec.least_sizes.get(size, 0) + 6 * batch if isinstance(size, str) else size
            for size in shape[1:]
        ]
        feeds[name] = rng.uniform(0.1, 1, sizes).astype(np.float32)
        if name == "joints":
            n_frames = int(np.prod(sizes[1:-2]))
            takes = [perform([label]) for label in ("circle", "grab", "swipe_left")[:batch]]
            hands = np.stack([stretched(take.joints, n_frames) for take in takes])
            feeds[name] = hands.reshape(sizes).astype(np.float32)
    return feeds

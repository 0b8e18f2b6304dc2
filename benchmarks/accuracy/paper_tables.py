"""Tables II to V of the 2021 paper, on SHREC'17, through the shipped detector.

python -m benchmarks.accuracy.paper_tables benchmarks/models/fg2021-online [OTHER_BUNDLE ...]
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from handcue.arrays import Array
from handcue.detector.options import DetectorOptions
from handcue.hands.recording import Recording
from handcue.model.datasets.annotated import Annotated
from handcue.model.datasets.catalog import dataset
from handcue.model.networks.fg2021 import CLIP_FRAMES
from handcue.model.scoring.detection import Tally, in_frames
from handcue.model.training.data.labelled import Labelled
from handcue.model.training.papers.online import GestureClips
from handcue.model.training.papers.streams import SHREC17_HZ, end_to_end, gestures_in_clips
from handcue.offline import detect
from handcue.runtime.bundle import Bundle, Runnable

LENGTHS = (10, 20, 40, 80, 160)
PAIRS_OF_EACH_KIND = 2000
FRAME_MS = 1000 / SHREC17_HZ


class EachClipOnce:
    """The paper's stream graph keeps nothing between clips, and does not see where a hand is."""

    def __init__(self, graph: Runnable) -> None:
        self._graph, self.input_shapes = graph, graph.input_shapes
        self._known: dict[bytes, list[tuple[Array, list[Array]]]] = {}

    def run(self, feeds: dict[str, Array]) -> list[Array]:
        steps = feeds["joints"]
        answers = zip(*map(self._answer, steps.reshape(-1, *steps.shape[2:])), strict=True)
        return [np.reshape(output, (*steps.shape[:2], -1)) for output in answers]

    def _answer(self, step: Array) -> list[Array]:
        clip = step[1:] - step[1, 0]
        alike = self._known.setdefault((clip[-1, 8].round(2) + 0).tobytes(), [])
        for known, answer in alike:
            if np.abs(known - clip).max() < 1e-4:
                return answer
        alike.append((clip, self._graph.run({"joints": step[None, None]})))
        return alike[-1][1]


def pair_counts(bundle: Bundle, gestures: Sequence[Labelled]) -> list[int]:
    """TP, FP, TN and FN of the TDN on balanced pairs. A positive is two different gestures."""
    clips = GestureClips(gestures, bundle.manifest.labels)
    steps = np.pad(clips.joints.numpy(), [(0, 0), (1, 0), (0, 0), (0, 0)], "edge")
    heads = np.concatenate(
        [bundle.graphs["stream"].run({"joints": step[None, None]})[1][0] for step in steps]
    )
    pairs, truth = (part.numpy() for part in clips.pairs(PAIRS_OF_EACH_KIND))
    head1, head2 = heads[pairs]
    feeds = {"head1": head1, "head2": head2, "gap": np.ones(len(truth), np.float32)}
    said = bundle.graphs["tdn"].run(feeds)[0] > 0.5
    return [int(n.sum()) for n in (said & truth, said & ~truth, ~said & ~truth, ~said & truth)]


def with_noise(
    stream: Annotated, share: float, rng: np.random.Generator
) -> tuple[Array, list[str | None]]:
    """The stream's frames with clips of random joints put in, and each clip's label or None."""
    clips: list[Array] = []
    labels: list[str | None] = []
    for label, first, last in stream.spans:
        gesture = stream.joints[first : last + 1]
        for clip in gesture.reshape(-1, CLIP_FRAMES, *gesture.shape[1:]):
            if rng.random() < share:
                clips.append(rng.uniform(gesture.min((0, 1)), gesture.max((0, 1)), clip.shape))
                labels.append(None)
            clips.append(clip)
            labels.append(label)
    return np.concatenate(clips), labels


def clip_accuracy(bundle: Bundle, recording: Recording, labels: Sequence[str | None]) -> float:
    """The share of gesture clips whose middle lies in a detection of their label."""
    found = detect(bundle, recording, DetectorOptions())
    middles = (np.arange(len(labels)) + 0.5) * CLIP_FRAMES * FRAME_MS
    hits = [
        any(one.label == label and one.start <= middle <= one.end for one in found)
        for label, middle in zip(labels, middles, strict=True)
        if label
    ]
    return float(np.mean(hits))


def stream_accuracies(
    bundles: Sequence[Bundle], pool: Sequence[Labelled], noise: float, n_streams: int
) -> list[Array]:
    """For each of LENGTHS, accuracies (n_streams, bundles)."""
    rng = np.random.default_rng(0)
    cells = []
    for length in LENGTHS:
        cell = []
        for _ in range(n_streams):
            stream = end_to_end(pool, length, rng)
            joints, labels = with_noise(stream, noise, rng)
            # With an id, the tracker never takes a jump for a new hand, and so gives no hint.
            frames = (
                {"t": index * FRAME_MS, "hands": [{"id": 0, "joints": hand}]}
                for index, hand in enumerate(joints.tolist())
            )
            recording = Recording.from_frames(stream.source, frames)
            cell.append([clip_accuracy(bundle, recording, labels) for bundle in bundles])
        cells.append(100 * np.array(cell))
    return cells


def on_real_streams(bundle: Bundle) -> Tally:
    """SHREC'22's test streams, for the labels that the bundle knows."""
    data, tally = dataset("shrec22"), Tally()
    shared = tuple(label for label in data.labels if label in bundle.manifest.labels)
    for stream in data.load("test"):
        found = detect(bundle, stream.recording, DetectorOptions(only=shared))
        spans = [span for span in stream.spans if span.label in shared]
        tally.add(spans, in_frames(found, stream.times_ms), data.is_hit)
    return tally


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_accuracies(row: str, bundles: Sequence[Bundle], cells: Sequence[Array]) -> None:
    """A mean over streams, and its standard error."""
    for index, bundle in enumerate(bundles):
        columns = [cell[:, index] for cell in cells]
        shown = [f"{c.mean():.1f} ± {c.std(ddof=1) / len(c) ** 0.5:.1f}" for c in columns]
        print_row(row, f"`{bundle.name}`", *shown)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundles", nargs="+", type=Path, help="The paper's system comes first.")
    parser.add_argument("--streams", type=int, default=100, help="In each cell.")
    arguments = parser.parse_args()
    n_streams, bundles = arguments.streams, [Bundle.load(folder) for folder in arguments.bundles]
    bundles[0].graphs["stream"] = EachClipOnce(bundles[0].graphs["stream"])
    train, validation, test = (
        gestures_in_clips("shrec17", split, SHREC17_HZ) for split in ("train", "validation", "test")
    )
    torch.manual_seed(0)

    def sample(gestures: Sequence[Labelled], count: int) -> list[Labelled]:
        return [gestures[index] for index in torch.randperm(len(gestures))[:count]]

    print_heading("Table II", "Pairs from", "TP", "FP", "TN", "FN", "Accuracy")
    for name, gestures in {"training": train, "validation": validation, "test": test}.items():
        counts = pair_counts(bundles[0], gestures)
        print_row(name, *counts, f"{100 * (counts[0] + counts[2]) / sum(counts):.1f}")

    lengths = [f"{length} clips" for length in LENGTHS]
    print_heading("Table III (training clips only)", "Streams in a cell", "Model", *lengths)
    on_training = stream_accuracies(bundles, train, 0, 2 * n_streams)
    print_accuracies(str(n_streams), bundles, [cell[: len(cell) // 2] for cell in on_training])
    print_accuracies(str(2 * n_streams), bundles, on_training)

    pools = {
        "training and half of test": train + sample(test, len(test) // 2),
        "training and test": train + test,
        "test only": test,
    }
    print_heading("Table IV", "Gestures from", "Model", *lengths)
    print_accuracies("training only", bundles, on_training)
    for name, pool in pools.items():
        print_accuracies(name, bundles, stream_accuracies(bundles, pool, 0, n_streams))

    print_heading("Table V (test clips only)", "Noise", "Model", *lengths)
    for noise in (0.1, 0.2):
        print_accuracies(
            f"{noise:.0%}", bundles, stream_accuracies(bundles, test, noise, n_streams)
        )

    figures = ("Gestures", "Detection", "False positives", "Delay, frames")
    print_heading("SHREC'22, the labels that it shares with SHREC'17", "Model", *figures)
    for bundle in bundles:
        tally = on_real_streams(bundle)
        print_row(f"`{bundle.name}`", tally.n_gestures, *tally.figures().values())


if __name__ == "__main__":
    main()

"""Recognition alone, with no socket: ours, and peers that decide as often."""

from collections.abc import Callable
from unittest.mock import patch

import numpy as np

from benchmarks.ddnet.preprocessing import MRTK_JOINTS, N_FRAMES, N_JOINTS, preprocessed
from benchmarks.speed.footage import FPS, footage
from benchmarks.speed.kernel import best_times_us
from benchmarks.speed.processes import ROOT
from handcue.detector.options import DetectorOptions
from handcue.engine import Engine
from handcue.model.spd import functional
from handcue.model.training.finetune.weights import Start
from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle
from handcue.runtime.graph import Graph

OURS, IN_TORCH = "handcue", "our network in eager torch with `eigh`"
SMALL, LARGE = "small DD-Net", "large DD-Net"
FRAMES_PER_DECISION = FPS // 10


def recognition_us(n_streams: int, seconds: int, n_rounds: int) -> dict[str, float]:
    """CPU time for each stream-second."""
    bundle = Bundle.load()
    eager = Bundle("eager", bundle.manifest, Start.load(DEFAULT_BUNDLE).network.eval().graphs())
    players = {
        OURS: _engine_player(bundle, n_streams, seconds, n_rounds),
        SMALL: _ddnet_player("lite", n_streams, seconds),
        LARGE: _ddnet_player("heavy", n_streams, seconds),
        IN_TORCH: _engine_player(eager, n_streams, seconds, n_rounds),
    }
    # The torch modules would otherwise use our kernel too.
    with patch.object(functional, "HAS_NUMBA", False):
        times = best_times_us(list(players.values()), n_rounds)
    return {name: us / (n_streams * seconds) for name, us in zip(players, times, strict=True)}


def _engine_player(
    bundle: Bundle, n_streams: int, seconds: int, n_rounds: int
) -> Callable[[], None]:
    """From packed frames to events. A lone stream is advanced at every frame, as a server does."""
    engine = Engine(bundle)
    streams = [engine.open(footage().source, DetectorOptions()) for _ in range(n_streams)]
    # Each round is the same movement, since a hand at rest costs less.
    scripts = [footage().binary_frames(seconds, take, n_rounds) for take in range(n_streams)]
    instants = zip(*scripts, strict=True)
    together = 1 if n_streams == 1 else FRAMES_PER_DECISION

    def play() -> None:
        for count in range(1, seconds * FPS + 1):
            for stream, frame in zip(streams, next(instants), strict=True):
                engine.put_packed(stream, frame, 1)
            if count % together == 0:
                engine.advance()

    return play


def _ddnet_player(size: str, n_streams: int, seconds: int) -> Callable[[], None]:
    """From windows to scores. It is not charged for keeping frames, nor for making events."""
    graph = Graph(ROOT / "benchmarks/ddnet/models" / f"{size}.onnx")
    hands = np.stack([footage().cut(seconds + N_FRAMES / FPS, take) for take in range(n_streams)])
    # The synthetic hand has one joint too few; which is repeated does not change the time.
    joints = MRTK_JOINTS if footage().source.layout == "mrtk" else [0, *range(N_JOINTS - 1)]
    hands = np.ascontiguousarray(np.nan_to_num(hands[:, :, joints]), np.float32)

    def play() -> None:
        for first in range(0, seconds * FPS, FRAMES_PER_DECISION):
            graph.run({"clip": preprocessed(hands[:, first : first + N_FRAMES])})

    return play

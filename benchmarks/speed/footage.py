"""The hand that the speed benchmarks replay: real recordings end to end, at 30 fps."""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from handcue.arrays import Array
from handcue.errors import InputError
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.model.datasets.shrec_streams import load_shrec22
from handcue.synthetic import improvise

FPS = 30
# Of a coordinate in metres, as text.
DECIMALS = 6


@dataclass(frozen=True)
class Footage:
    credit: str
    source: Source
    joints: Array  # (n, joints, 3), NaN where the hand is lost

    def cut(self, seconds: float, take: int = 0) -> Array:
        """Shape (n, joints, 3). Each `take` starts somewhere else, and the footage loops."""
        first = np.random.default_rng(take).integers(len(self.joints))
        return self.joints.take(first + np.arange(round(seconds * FPS)), 0, mode="wrap")

    def recording(self, seconds: float, take: int = 0) -> Recording:
        return Recording.from_rate(self.source, self.cut(seconds, take), FPS)

    def frames(self, seconds: float, take: int = 0) -> list[dict[str, Any]]:
        hands = self.cut(seconds, take).round(DECIMALS)
        return [
            {"t": index * (1000 / FPS), "hands": [{"joints": hand}] if is_seen else []}
            for index, (hand, is_seen) in enumerate(
                zip(hands.tolist(), np.isfinite(hands).all((1, 2)), strict=True)
            )
        ]

    def binary_frames(self, seconds: float, take: int = 0, n_rounds: int = 1) -> list[bytes]:
        joints = np.concatenate([self.cut(seconds, take)] * n_rounds)
        recording = Recording.from_rate(self.source, joints, FPS)
        rows = np.frombuffer(recording.packed, np.uint8).reshape(recording.n_frames, -1)
        return [row.tobytes() for row in rows]

    def body(self, seconds: float, **options: Any) -> bytes:
        """For `/v1/classify` and `/v1/detect`."""
        frames = self.frames(seconds)
        return compact({"layout": self.source.layout, "frames": frames, **options})


def compact(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


@cache
def footage() -> Footage:
    try:
        streams = load_shrec22("train")
    except InputError:
        joints = np.concatenate([improvise(seed, 30, fps=FPS).joints for seed in range(4)])
        credit = "synthetic hands, as SHREC'22 was not found in HANDCUE_DATASETS"
        return Footage(credit, Source.canonical(), joints.astype(float))
    joints = np.concatenate([_at_fps(one.times_ms, one.joints) for one in streams])
    return Footage("SHREC'22 training recordings", streams[0].source, joints)


def _at_fps(times_ms: Array, joints: Array) -> Array:
    """Interpolates `joints` (n, joints, 3), so that gestures keep their true speed."""
    seen = np.where(joints.any((1, 2), keepdims=True), joints, np.nan).reshape(len(joints), -1)
    wanted = np.arange(times_ms[0], times_ms[-1], 1000 / FPS)
    columns = [np.interp(wanted, times_ms, column) for column in seen.T]
    return np.stack(columns, 1).reshape(len(wanted), -1, 3)

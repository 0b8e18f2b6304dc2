"""One recording of a gesture: which hands make it, when, and whether it is a pose."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from handcue.arrays import Array
from handcue.blas import one_blas_thread
from handcue.detector.scores import main_tracks, presence
from handcue.errors import InputError
from handcue.hands.joints import PALM, typical_palm_length
from handcue.hands.recording import Recording
from handcue.hands.tracks import Track
from handcue.runtime.bundle import Bundle, zero_states
from handcue.runtime.manifest import StreamSpec, TeachingSpec
from handcue.runtime.perceptron import softmax
from handcue.runtime.primer import Primer

SHORTEST_SECONDS, MAX_SECONDS, MAX_FRAMES = 0.15, 30, 4000
# A step belongs to the gesture if the locator gives it this share of its highest probability.
_LIKELY, _SURE_STEPS = 0.3, 3
# A hold must be this many times likelier than a stroke, since every stroke ends in stillness.
_STROKE_WEIGHT = 1.5
# In palm lengths: a hand whose joints spread less than this hardly moves.
_LEAST_STROKE = 0.08
# A hand that shows neither is taken to hold a pose.
_SLIGHT = 0.1
# A second hand takes part if it moves this share as much, or is within these palm lengths.
_PARTNER_SHARE, _PARTNER_NEAR = 0.45, 1.5
# A hand is shown standing still for so many steps after its last, since the scores trail it.
_TAIL_STEPS = 4


def teachable(bundle: Bundle) -> tuple[Primer, StreamSpec, TeachingSpec]:
    manifest = bundle.manifest
    if not (bundle.primer and manifest.stream and manifest.teaching):
        raise InputError(
            "cannot_teach",
            f"The bundle {bundle.name} cannot be taught. Use default, or one from train --data.",
        )
    return bundle.primer, manifest.stream, manifest.teaching


@one_blas_thread()
def embedded(bundle: Bundle, joints: Array, memories: Array | None = None) -> tuple[Array, Array]:
    """The embeddings and the bundle's own scores at each step of takes (takes, n, 21, 3)."""
    (primer, spec, _), graph = teachable(bundle), bundle.graphs["stream"]
    ticks = np.arange(0, joints.shape[1] - spec.hop, spec.hop)[:, None] + np.arange(spec.hop + 1)
    feeds = zero_states(graph, len(joints)) | ({} if memories is None else {"memory": memories})
    steps = joints.astype(np.float32)[:, ticks]
    scores, _, features, *_ = graph.run(feeds | {"joints": steps})
    return (features - primer.centre) @ primer.projection, scores


class Span(NamedTuple):
    """The ticks of a gesture, both included."""

    first: int
    last: int
    sureness: float


@dataclass(frozen=True, eq=False)
class Performance:
    """One hand, with the likeliest stroke and the likeliest hold in it."""

    track: Track
    hop: int  # ticks in a step
    embeddings: Array  # (steps, size)
    stroke: Span
    hold: Span
    memo: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, bundle: Bundle, track: Track) -> Self:
        primer, spec, _ = teachable(bundle)
        ticks = np.arange(len(track.joints) + _TAIL_STEPS * spec.hop).clip(
            max=len(track.joints) - 1
        )
        embeddings = embedded(bundle, track.joints[None, ticks])[0][0]
        phases = softmax(primer.locator.along(embeddings[: max(1, len(embeddings) - _TAIL_STEPS)]))
        spans = []
        for likelihood in phases.T[1:]:
            gains = np.append(0, np.cumsum(likelihood - _LIKELY * likelihood.max()))
            stop = max(1, int((gains - np.minimum.accumulate(gains)).argmax()))
            first = int(gains[:stop].argmin())
            sureness = float(np.sort(likelihood)[-_SURE_STEPS:].mean())
            last = min(spec.hop * stop + 1, len(track.joints) - 1)
            spans.append(Span(min(spec.hop * first + 1, last - 1), last, sureness))
        stroke, hold = spans
        moved = min(1, _spread(track.joints[stroke.first : stroke.last + 1]) / _LEAST_STROKE) ** 2
        return cls(
            track, spec.hop, embeddings, stroke._replace(sureness=stroke.sureness * moved), hold
        )

    @property
    def pose_score(self) -> float:
        """Above 0 for a pose, below for a movement."""
        return _SLIGHT + self.hold.sureness - _STROKE_WEIGHT * self.stroke.sureness

    @property
    def is_pose(self) -> bool:
        return self.pose_score > 0

    def span(self, is_pose: bool) -> Span:
        return self.hold if is_pose else self.stroke

    def span_ms(self, is_pose: bool) -> Array:
        """When the gesture starts and ends, on the recording's clock."""
        return self.track.times_ms[[*self.span(is_pose)[:2]]]

    def during(self, span_ms: Array) -> Array:
        times_ms = self.track.times_ms
        return self.track.joints[(span_ms[0] <= times_ms) & (times_ms <= span_ms[1])]

    def x(self) -> float:
        return float(self.track.joints[..., 0].mean())


@dataclass(frozen=True, eq=False)
class Example:
    """Preparing one takes some milliseconds, so keep it for as long as its recording."""

    main: Performance
    # Another hand that is in view for the gesture, and whether it seems to take part.
    other: Performance | None = None
    is_two_handed: bool = False

    @classmethod
    def prepare(cls, bundle: Bundle, recording: Recording, is_checked: bool = True) -> Self:
        """Find the hands and their gesture. Raises `InputError` if the recording shows none.

        Unless it `is_checked`, frames are taken as they come: a stored example stays in use.
        """
        _check_length(recording)
        rate_hz = teachable(bundle)[1].rate_hz
        tracks = main_tracks(recording, rate_hz, is_checked)
        seconds = (len(tracks[0].joints) - 1) / rate_hz
        if seconds < SHORTEST_SECONDS:
            raise InputError(
                "short_example",
                f"The hand is in view for only {seconds:.2f} s of this example. Record the whole "
                "gesture, or hold the pose for a second.",
            )

        def prominence(hand: Performance) -> float:
            moved = min(1, _spread(hand.track.joints))
            sureness = max(hand.hold.sureness, _STROKE_WEIGHT * hand.stroke.sureness)
            return presence(hand.track, tracks) ** 2 * (sureness + moved)

        hands = [Performance.of(bundle, track) for track in tracks]
        main, *others = sorted(hands, key=prominence, reverse=True)
        own = main.during(span_ms := main.span_ms(main.is_pose))
        for other in others:
            if 2 * len(theirs := other.during(span_ms)) >= len(own):
                apart = np.linalg.norm(own[:, PALM].mean((0, 1)) - theirs[:, PALM].mean((0, 1)))
                if main.is_pose:
                    is_active = other.hold.sureness > 0.8 * main.hold.sureness
                else:
                    is_active = _spread(theirs) > _PARTNER_SHARE * _spread(own)
                is_near = apart < _PARTNER_NEAR * typical_palm_length(own)
                return cls(main, other, bool(is_active or is_near))
        return cls(main)

    @property
    def is_pose(self) -> bool:
        return self.main.is_pose


def _spread(joints: Array) -> float:
    """Of the joint that moves most, in palm lengths."""
    return float(np.sqrt(joints.var(0).sum(-1).max())) / typical_palm_length(joints)


def _check_length(recording: Recording) -> None:
    if not recording.n_frames:
        raise InputError("empty_example", "This example has no frames.")
    if recording.n_frames > MAX_FRAMES:
        limit = f"have {MAX_FRAMES} frames, not {recording.n_frames}"
    elif recording.seconds > MAX_SECONDS:
        limit = f"last {MAX_SECONDS} seconds, not {recording.seconds:.1f}"
    else:
        return
    raise InputError("too_long", f"An example may {limit}. Send one performance in each.")

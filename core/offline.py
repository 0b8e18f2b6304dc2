"""The detector on a finished recording."""

from collections.abc import Sequence
from typing import NamedTuple

from handcue.detector.events import Detection, Event, detections
from handcue.detector.options import DetectorOptions
from handcue.engine import Engine
from handcue.hands.recording import Recording
from handcue.runtime.bundle import Bundle
from handcue.teaching.taught_set import TaughtSet, vocabulary_of


class Part(NamedTuple):
    """From the frame number `first` on, a recording is listened to in this way."""

    first: int
    options: DetectorOptions
    taught: TaughtSet | None


def played(
    bundle: Bundle, recording: Recording, parts: Sequence[Part], trace: bool = False
) -> list[Event]:
    """Every event that a stream of this recording would get, if it were configured as it went."""
    engine, events = Engine(bundle), list[Event]()
    stream = engine.open(recording.source, parts[0].options, trace, parts[0].taught)
    for part, frames in zip(parts, recording.parts([part.first for part in parts]), strict=True):
        vocabulary_of(bundle, part.taught).check(part.options)
        if part.taught is not stream.taught:
            engine.end(stream)
        if part.first:
            events += engine.advance().get(stream, [])
            events += engine.listen(stream, part.options, part.taught)
        engine.put_packed(stream, frames.packed, frames.n_frames)
    engine.end(stream)
    events += engine.advance().get(stream, [])
    engine.check(stream, recording)
    return events


def events_of(
    bundle: Bundle,
    recording: Recording,
    options: DetectorOptions,
    trace: bool = False,
    taught: TaughtSet | None = None,
) -> list[Event]:
    return played(bundle, recording, [Part(0, options, taught)], trace)


def detect(
    bundle: Bundle,
    recording: Recording,
    options: DetectorOptions,
    taught: TaughtSet | None = None,
) -> list[Detection]:
    options = options.model_copy(update={"updates": False})
    return detections(events_of(bundle, recording, options, taught=taught))

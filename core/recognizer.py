"""The detector for one stream, as a library."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from handcue.classification import Classification, classify
from handcue.detector.events import Detection, Event, Fault
from handcue.detector.options import DEFAULT_SENSITIVITY, DetectorOptions
from handcue.engine import Engine, Stream
from handcue.errors import InputError, validated
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.offline import detect
from handcue.runtime.bundle import Bundle
from handcue.teaching.example import Example
from handcue.teaching.taught_set import TaughtSet, listened_for


@cache
def _default_bundle() -> Bundle:
    return Bundle.load()


class Recognizer:
    """Gives the events that the socket would, with no server. Use one for each stream and thread.

    >>> recognizer = Recognizer(layout="canonical")
    >>> events = recognizer.push({"t": 0, "hands": []})
    >>> events += recognizer.end()
    """

    def __init__(
        self,
        layout: str = "canonical",
        *,
        mirrored: bool | None = None,
        image_size: Sequence[float] | None = None,
        only: Sequence[str] | None = None,
        also: Sequence[str] = (),
        sensitivity: float | Mapping[str, float] = DEFAULT_SENSITIVITY,
        hold_ms: float | Mapping[str, float] | None = None,
        cooldown_ms: float | None = None,
        engage: Mapping[str, Any] | None = None,
        updates: bool = False,
        trace: bool = False,
        model: Bundle | str | Path | None = None,
        taught: TaughtSet | None = None,
    ) -> None:
        self._source = validated(
            Source, {"layout": layout, "mirrored": mirrored, "image_size": image_size}
        )
        self._trace = trace
        if isinstance(model, str | Path):
            model = Bundle.load(model)
        self._bundle = model or (taught.bundle if taught else _default_bundle())
        self._engine: Engine | None = None
        self._stream: Stream
        self._unheard: list[Event] = []
        self._options, self._taught = DetectorOptions(), taught
        self.configure(
            only=only,
            also=also,
            sensitivity=sensitivity,
            hold_ms=hold_ms,
            cooldown_ms=cooldown_ms,
            engage=engage,
            updates=updates,
        )

    def configure(self, **changes: Any) -> None:
        """Change options, from the next frame on. The others stay. If it raises, none changes.

        Any event that this causes, such as `disengaged`, comes with the next frame's.
        """
        self._listen(validated(DetectorOptions, dict(self._options) | changes), self._taught)

    def use(self, taught: TaughtSet | None) -> None:
        """Listen for a taught set, or with None for the bundle's labels. The stream goes on."""
        self._listen(self._options, taught)

    def _listen(self, options: DetectorOptions, taught: TaughtSet | None) -> None:
        labels = [*listened_for(self._bundle, options, taught).labels]
        if self._engine:
            self._unheard += self._engine.listen(self._stream, options, taught)
        self.labels, self._options, self._taught = labels, options, taught

    @property
    def bundle(self) -> Bundle:
        return self._bundle

    def example(self, frames: Iterable[Any]) -> Example:
        """A recording of one gesture, prepared for a `TaughtSet`."""
        return Example.prepare(self._bundle, Recording.from_frames(self._source, frames))

    def push(self, frame: Any) -> list[Event]:
        """Take one frame. As on the socket, a bad one is skipped and gives an `error` event."""
        return self.push_many([frame])

    def push_many(self, frames: Iterable[Any]) -> list[Event]:
        """Take frames in one go, which is faster than one by one and gives the same events."""
        if self._engine is None:
            self._engine = Engine(self._bundle)
            self._stream = self._engine.open(self._source, self._options, self._trace, self._taught)
        events, self._unheard = self._unheard, []
        for frame in frames:
            try:
                self._engine.put(self._stream, frame)
            except InputError as error:
                events += self._engine.advance().get(self._stream, [])
                events.append(Fault(code=error.code, message=error.message))
        return events + self._engine.advance().get(self._stream, [])

    def end(self) -> list[Event]:
        """Close any gesture under way. The next frame starts a new stream."""
        engine, self._engine = self._engine, None
        if engine is None:
            return []
        engine.end(self._stream)
        events, self._unheard = self._unheard, []
        return events + engine.advance().get(self._stream, [])

    def detect(self, frames: Iterable[Any]) -> list[Detection]:
        """The gestures in a whole recording, apart from the stream under way."""
        return detect(
            self._bundle, Recording.from_frames(self._source, frames), self._options, self._taught
        )

    def classify(self, frames: Iterable[Any]) -> Classification:
        """The one gesture in a trimmed clip."""
        return classify(
            self._bundle, Recording.from_frames(self._source, frames), self._options, self._taught
        )

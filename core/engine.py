"""The detector for any number of streams. Frames are queued; `advance` handles them as a batch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from handcue.arrays import Array, grown
from handcue.detector.batch import Sorter
from handcue.detector.encoder import Encoder
from handcue.detector.events import Event, GestureEnd
from handcue.detector.heads import Heads
from handcue.detector.options import DetectorOptions
from handcue.detector.reporter import Fired, HeldOut, Reporter
from handcue.detector.taught import NO_PARTNER, TaughtScorer
from handcue.errors import InputError
from handcue.hands.frames import END_OF_STREAM, MAX_HANDS, FramePacker
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.hands.tracker import OWNER, Tracker
from handcue.interaction.gauges import Gauges, Reading
from handcue.interaction.interaction import Interaction
from handcue.runtime.bundle import Bundle
from handcue.teaching.taught_set import TaughtSet, vocabulary_of


class Stream:
    """One client's place in an `Engine`."""

    def __init__(self, row: int, source: Source, trace: bool) -> None:
        self.row, self.owner, self.source = row, OWNER.pack(row), source
        self.trace = trace
        self.packer = FramePacker(source)
        self.reporter = Reporter(source, trace)
        self.interaction = Interaction()
        self.taught: TaughtSet | None = None
        self.n_rejected = 0

    @property
    def labels(self) -> list[str]:
        """The labels listened for."""
        return [*self.interaction.listening.labels]

    def fault(self, step: Any) -> list[Event]:
        return [self.reporter.fault(step)]

    def see(self, reading: Reading) -> list[Event]:
        return self.interaction.see(reading)

    def report(self, step: Any, *outcome: Any) -> list[Event]:
        """What the client is to hear of a step's `outcome`, which is as `Reporter` takes it."""
        track, events = int(step["track"]), list[Event]()
        for news in self.reporter.report(step, *outcome):
            if isinstance(news, Fired):
                events += self.interaction.fire(track, news)
            elif isinstance(news, HeldOut):
                events += self.interaction.hold_out(track, news.t)
            elif isinstance(news, GestureEnd):
                events += self.interaction.end(track, news)
            else:
                events.append(news)
        return events


class Engine:
    """Not thread-safe: give each thread its own. Engines may share a bundle."""

    def __init__(self, bundle: Bundle) -> None:
        spec, self._labels = bundle.manifest.stream, bundle.manifest.labels
        if spec is None:
            raise InputError(
                "clips_only", f"The set {bundle.name} takes only trimmed clips; use classify."
            )
        self._tracker = Tracker(spec.rate_hz, spec.hop, 2 * spec.label_delay_steps * spec.step_ms)
        self._sorter = Sorter(self._tracker.most_steps)
        self._heads = Heads(bundle.graphs["tdn"], bundle.manifest, self._tracker.most_steps)
        widths = [len(self._labels) + 1, self._heads.encoding_size]
        widths += bundle.primer.centre.shape if bundle.primer else ()
        self._encoder = Encoder(bundle.graphs["stream"], *widths)
        self._taught = TaughtScorer(bundle.primer) if bundle.primer else None
        self._bundle, self._unlisted_weight = bundle, spec.thresholds.unlisted_weight
        self._gauges, self._watched = Gauges(), set[Stream]()
        self._is_open = np.zeros(0, np.bool_)
        self._streams: dict[int, Stream] = {}
        self._free_rows: list[int] = []
        self._closed_rows: list[int] = []
        self._packed, self._owners = list[bytes](), list[bytes]()
        self.n_queued = 0  # frames that the next `advance` will handle

    def open(
        self,
        source: Source,
        options: DetectorOptions,
        trace: bool = False,
        taught: TaughtSet | None = None,
    ) -> Stream:
        """A stream that listens for the bundle's labels, or else for those of a `taught` set."""
        if not self._free_rows:
            self._grow()
        stream = Stream(self._free_rows[-1], source, trace)
        self._tracker.reset(stream.row, source)
        self.listen(stream, options, taught)
        self._streams[self._free_rows.pop()] = stream
        return stream

    def listen(
        self, stream: Stream, options: DetectorOptions, taught: TaughtSet | None = None
    ) -> list[Event]:
        """Change what a stream listens for, from the next `advance` on. Gives what comes of that.

        This is also how a stream is handed a set that has changed, so a label that the set lacks
        is no error here. If it raises, nothing changes.
        """
        listening = vocabulary_of(self._bundle, taught).listening(options)
        head = taught.head if taught else None
        stream.taught, self._is_open[stream.row] = taught, True
        stream.reporter.listen(listening.heard, self._labels, head)
        self._heads.listen(stream.row, head, listening, stream.trace)
        if self._taught:
            self._taught.listen(stream.row, head)
        events = stream.interaction.listen(listening, options)
        self._watch(stream, stream.interaction.is_watching)
        return events

    def _watch(self, stream: Stream, is_watched: bool) -> None:
        if is_watched and stream not in self._watched:
            self._gauges.reset(stream.row, stream.source)
        (self._watched.add if is_watched else self._watched.discard)(stream)
        self._tracker.watch(stream.row, is_watched)

    def put(self, stream: Stream, frame: Any) -> None:
        """Queue a frame of the JSON protocol. A bad one counts as skipped, and raises."""
        try:
            packed = stream.packer.pack(frame)
        except InputError:
            stream.n_rejected += 1
            raise
        if packed:
            self.put_packed(stream, packed, 1)

    def put_packed(self, stream: Stream, packed: bytes, n_frames: int) -> None:
        """Queue frames that the stream's packer has packed or checked."""
        self._packed.append(packed)
        self._owners.append(stream.owner * n_frames)
        self.n_queued += n_frames

    def end(self, stream: Stream) -> None:
        """Queue the end of the stream, which closes any gesture under way."""
        self.put_packed(stream, END_OF_STREAM, 1)

    def close(self, stream: Stream) -> None:
        """Give up the stream's place. Its row is not reused while frames of it may be queued."""
        if self._streams.get(stream.row) is stream:
            del self._streams[stream.row]
            self._is_open[stream.row] = False
            self._watch(stream, False)
            if self._taught:
                self._taught.listen(stream.row, None)
            (self._closed_rows if self._owners else self._free_rows).append(stream.row)

    def check(self, stream: Stream, recording: Recording) -> None:
        """Raise `InputError` if the `recording` that the stream has had could not be used."""
        self._tracker.check(stream.row, recording)

    def summary(self, stream: Stream) -> dict[str, int]:
        """Frames used, frames skipped and gestures fired, as of the last `advance`."""
        counts = self._tracker.streams[stream.row]
        return {
            "frames": int(counts.n_frames),
            "skipped": int(counts.n_skipped) + stream.n_rejected,
            "gestures": stream.interaction.n_gestures,
        }

    def advance(self) -> dict[Stream, list[Event]]:
        """Handle every queued frame. Returns the new events of the streams that have any."""
        packed, owners = b"".join(self._packed), b"".join(self._owners)
        self._packed, self._owners, self.n_queued = [], [], 0
        events: dict[Stream, list[Event]] = {}
        for steps, joints in self._tracker.follow(packed, owners):
            self._detect(steps, joints, events)
        while self._closed_rows:
            self._free_rows.append(self._closed_rows.pop())
        return events

    def _detect(self, steps: Array, joints: Array, events: dict[Stream, list[Event]]) -> None:
        batch, faults = self._sorter.sort(steps, joints, self._is_open)
        # For each notable step, by its place: its track, what to ask its stream, and with what.
        news: list[tuple[int, int, Callable[..., list[Event]], tuple[Any, ...]]] = [
            (at, steps[at]["track"], Stream.fault, (steps[at],)) for at in faults
        ]
        for reading in self._gauges.read(steps, joints) if self._watched else ():
            news.append((int(reading.at), int(reading.track), Stream.see, (reading,)))
        if batch:
            scores, encodings, *features = self._encoder.encode(batch)
            taught = self._taught and self._taught.added(
                batch, features[0], scores, self._heads.roles, self._unlisted_weight
            )
            scores, partners = taught or (scores, None)
            outcomes, notable = self._heads.slide(batch, scores, encodings, bool(taught))
            for at in notable:
                step, partner = batch.steps[at], NO_PARTNER if partners is None else partners[at]
                outcome = step, outcomes[at], scores[at], int(partner)
                news.append((batch.indices[at], step["track"], Stream.report, outcome))
        news.sort()
        for _, track, tell, arguments in news:
            if (stream := self._streams.get(track // MAX_HANDS)) and (
                told := tell(stream, *arguments)
            ):
                events.setdefault(stream, []).extend(told)

    def _grow(self) -> None:
        n_before = len(self._is_open)
        n_rows = max(1, 2 * n_before)
        self._free_rows = list(range(n_rows - 1, n_before - 1, -1))
        self._tracker.resize(n_rows)
        self._sorter.resize(n_rows)
        self._heads.resize(n_rows)
        self._gauges.resize(n_rows)
        self._encoder.resize(n_rows * MAX_HANDS)
        self._is_open = grown(self._is_open, n_rows)

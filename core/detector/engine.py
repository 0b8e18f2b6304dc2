"""The detector for any number of streams. Frames are queued; `advance` handles them as a batch."""

from typing import Any

import numpy as np

from handcue.arrays import Array
from handcue.detector.encoder import Encoder, link_steps
from handcue.detector.events import Event
from handcue.detector.heads import Heads
from handcue.detector.listening import Listening
from handcue.detector.reporter import Reporter
from handcue.errors import InputError
from handcue.hands.frames import END_OF_STREAM, MAX_HANDS, FramePacker
from handcue.hands.layouts import Source
from handcue.hands.tracker import Tracker
from handcue.runtime.bundle import Bundle


class Stream:
    """One client's place in an `Engine`."""

    def __init__(self, row: int, source: Source, labels: tuple[str, ...], trace: bool) -> None:
        self.row = row
        self.trace = trace
        self.packer = FramePacker(source)
        self.reporter = Reporter(source, labels, trace)
        self.n_rejected = 0

    @property
    def labels(self) -> list[str]:
        """The labels listened for."""
        return self.reporter.listed


class Engine:
    """Not thread-safe: give each thread its own. Engines may share a bundle."""

    def __init__(self, bundle: Bundle) -> None:
        spec, self._labels = bundle.manifest.stream, bundle.manifest.labels
        if spec is None:
            raise InputError(
                "clips_only", f"The set {bundle.name} takes only trimmed clips; use classify."
            )
        self._tracker = Tracker(spec.rate_hz, spec.hop, 2 * spec.hindsight * spec.step_ms)
        self._heads = Heads(bundle.graphs["tdn"], bundle.manifest)
        self._encoder = Encoder(
            bundle.graphs["stream"], len(self._labels) + 1, self._heads.encoding_size
        )
        self._streams: dict[int, Stream] = {}
        self._free_rows: list[int] = []
        self._closed_rows: list[int] = []
        self._n_rows = 0
        self._packed: list[bytes] = []
        self._owners: list[int] = []

    @property
    def n_queued(self) -> int:
        """Frames that the next `advance` will handle."""
        return len(self._owners)

    def open(self, source: Source, listening: Listening, trace: bool = False) -> Stream:
        if not self._free_rows:
            self._grow()
        stream = Stream(self._free_rows[-1], source, self._labels, trace)
        self.listen(stream, listening)
        self._tracker.reset(stream.row, source)
        self._streams[self._free_rows.pop()] = stream
        return stream

    def listen(self, stream: Stream, listening: Listening) -> None:
        """Change what a stream listens for, from the next `advance` on."""
        stream.reporter.listed = listening.among(self._labels)
        self._heads.listen(stream.row, stream.labels, listening.sensitivity, stream.trace)

    def put(self, stream: Stream, frame: Any) -> None:
        """Queue a frame of the JSON protocol. A bad one counts as skipped, and raises."""
        try:
            packed = stream.packer.pack(frame)
        except InputError:
            stream.n_rejected += 1
            raise
        if packed:
            self._packed.append(packed)
            self._owners.append(stream.row)

    def put_packed(self, stream: Stream, packed: bytes, n_frames: int) -> None:
        """Queue frames that the stream's packer has packed or checked."""
        self._packed.append(packed)
        self._owners += [stream.row] * n_frames

    def end(self, stream: Stream) -> None:
        """Queue the end of the stream, which closes any gesture under way."""
        self.put_packed(stream, END_OF_STREAM, 1)

    def close(self, stream: Stream) -> None:
        """Give up the stream's place. Its row is not reused while frames of it may be queued."""
        if self._streams.get(stream.row) is stream:
            del self._streams[stream.row]
            (self._closed_rows if self._owners else self._free_rows).append(stream.row)

    def counts(self, stream: Stream) -> Any:
        """The tracker's record of the stream's frames."""
        return self._tracker.streams[stream.row]

    def summary(self, stream: Stream) -> dict[str, int]:
        """Frames used, frames skipped and gestures fired, as of the last `advance`."""
        counts = self.counts(stream)
        return {
            "frames": int(counts.n_frames),
            "skipped": int(counts.n_skipped) + stream.n_rejected,
            "gestures": stream.reporter.n_gestures,
        }

    def advance(self) -> dict[Stream, list[Event]]:
        """Handle every queued frame. Returns the new events of the streams that have any."""
        packed, owners = b"".join(self._packed), np.array(self._owners, np.int64)
        self._packed.clear()
        self._owners.clear()
        events: dict[Stream, list[Event]] = {}
        for steps, joints in self._tracker.follow(packed, owners):
            self._detect(steps, joints, events)
        self._free_rows += self._closed_rows
        self._closed_rows.clear()
        return events

    def _detect(self, steps: Array, joints: Array, events: dict[Stream, list[Event]]) -> None:
        firsts, following = link_steps(steps, self._n_rows * MAX_HANDS)
        scores, encodings = self._encoder.encode(steps, joints, following)
        outcomes = self._heads.slide(steps, joints, scores, encodings, firsts, following)
        for index in outcomes["is_notable"].nonzero()[0].tolist():
            step = steps[index]
            if stream := self._streams.get(int(step["track"]) // MAX_HANDS):
                reported = stream.reporter.report(step, outcomes[index], scores[index])
                events.setdefault(stream, []).extend(reported)

    def _grow(self) -> None:
        n_rows = max(1, 2 * self._n_rows)
        self._free_rows = list(range(n_rows - 1, self._n_rows - 1, -1))
        self._n_rows = n_rows
        self._tracker.resize(n_rows)
        self._heads.resize(n_rows)
        self._encoder.resize(n_rows * MAX_HANDS)

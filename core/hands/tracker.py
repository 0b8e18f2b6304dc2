"""Packed frames of many streams in, steady steps of canonical joints for each hand out.

This is the one preprocessing path: serving, scoring and training all go through it. Each hand is
resampled to a steady rate by its timestamps. A step is `hop` such ticks and the tick before them.
"""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from handcue.arrays import Array, grown, record
from handcue.compiling import compiled, jitable
from handcue.hands.clock import CLOCK, JUMPED, NEW_CLOCK, REPEATED, STRAY, read_clock
from handcue.hands.diagnosis import (
    DIAGNOSIS,
    SOUND,
    STRAY_TIME,
    check_recording,
    news,
    note_hand,
    note_lost_hand,
    note_time,
)
from handcue.hands.following import (
    DISTINCT,
    DOUBT_MS,
    HAND,
    SET_ASIDE,
    TRACK,
    is_awaited,
    is_duplicate,
    is_lost,
    leftmost_new_hand,
    match_hands,
    measure,
    spare_number,
    spare_slot,
    take_up,
)
from handcue.hands.frames import BRIDGE_MS, MAX_HANDS, NO_ID, SIDES, rows_of
from handcue.hands.geometry import copy_joints, is_tracked, rightness
from handcue.hands.joints import N_JOINTS
from handcue.hands.layouts import LAYOUTS, Source
from handcue.hands.recording import Recording

# A step's kinds. The first two come with joints, and the first three are for the networks. A stream
# that is watched also gets the last two: each hand in each frame, with those joints, and its loss.
FIRST_STEP, NEXT_STEP, HAND_GONE, FAULT, HAND_SEEN, HAND_LOST = range(6)

STEP = record(
    ("kind", "i4"),
    ("track", "i4"),  # stream * MAX_HANDS + slot
    ("hand", "i4"),  # the number that events report
    ("side", "i4"),
    ("symptom", "i4"),  # of a `FAULT`: see `diagnosis.py`
    ("has_returned", "?"),  # for a first step: the hand was lost at this place a moment ago
    ("is_end", "?"),  # for a hand that is gone or lost: the stream has ended
    ("is_last", "?"),  # for a hand that is seen: no other in this frame follows
    ("t", "f8"),  # of the frame that caused this step
    ("tick", "f8"),  # the time of its newest tick; for a fault, of the last good frame
)
_STREAM = record(
    ("n_joints", "i8"),
    ("n_frames", "i8"),
    ("n_skipped", "i8"),
    ("n_strays", "i8"),
    ("is_watched", "?"),
    ("is_image", "?"),
    ("sources", "i4", (N_JOINTS, 2)),
    ("axes", "f8", (3, 3)),
)
# The stream that a frame is of.
OWNER = struct.Struct("q")
# Long recordings come out in blocks of this many steps, which bounds memory.
_BLOCK = 1024
# A tick within rounding of a frame's time belongs to that frame.
_SLACK_MS = 1e-3
_N_SIDES = len(SIDES)


class Tracker:
    def __init__(self, rate_hz: float, hop: int, tail_ms: float = 0) -> None:
        """At a stream's end each hand is held still for `tail_ms`, for a network that trails it."""
        self._tick_ms, self._tail_ms = 1000 / rate_hz, min(float(tail_ms), BRIDGE_MS)
        self.streams = np.zeros(0, _STREAM)
        self.diagnoses = np.zeros(0, DIAGNOSIS)
        self._clocks = np.zeros(0, CLOCK)
        self._tracks = np.zeros(0, TRACK)
        self._ticks = np.zeros((0, hop + 1, N_JOINTS, 3), np.float32)
        most_per_frame = MAX_HANDS * (int((BRIDGE_MS + DOUBT_MS) / self._tick_ms / hop) + 6) + 2
        self.most_steps = _BLOCK + most_per_frame
        self._steps = np.zeros(self.most_steps, STEP)
        self._joints = np.zeros((len(self._steps), *self._ticks.shape[1:]), np.float32)

    def resize(self, n_streams: int) -> None:
        self.streams = grown(self.streams, n_streams)
        self.diagnoses = grown(self.diagnoses, n_streams)
        self._clocks = grown(self._clocks, n_streams)
        self._tracks = grown(self._tracks, n_streams * MAX_HANDS)
        self._ticks = grown(self._ticks, n_streams * MAX_HANDS)

    def reset(self, stream: int, source: Source) -> None:
        layout = LAYOUTS[source.layout]
        counts, pairs = (0, 0, 0, False), layout.source_pairs
        self.streams[stream] = (layout.n_joints, *counts, layout.is_image, pairs, source.axes)
        self.diagnoses[stream] = 0
        self.diagnoses["t"][stream] = np.nan
        self._clocks[stream] = NEW_CLOCK
        tracks = self._tracks[rows_of(stream)]
        tracks["is_live"], tracks["t"] = False, -np.inf

    def watch(self, stream: int, is_watched: bool) -> None:
        self.streams[stream].is_watched = is_watched

    def check(self, stream: int, recording: Recording) -> None:
        """Raise `InputError` if the `recording` that a stream has had could not be used."""
        n_strays = self.streams[stream].n_strays
        check_recording(self.diagnoses[stream], n_strays, recording.fps is not None)

    def follow(self, packed: bytes, owners: bytes) -> Iterator[tuple[Array, Array]]:
        """Yield blocks of steps (n,) and their joints (n, hop + 1, 21, 3), in order of arrival.

        `owners` has an `OWNER` for each frame in `packed`. A block is valid until the next.
        """
        at = n_frames = 0
        while n_frames * OWNER.size < len(owners):
            at, n_frames, n_steps = _follow(
                packed,
                owners,
                at,
                n_frames,
                self.streams,
                self.diagnoses,
                self._clocks,
                self._tracks,
                self._ticks,
                self._tick_ms,
                self._tail_ms,
                self._steps,
                self._joints,
            )
            if n_steps:
                yield self._steps[:n_steps], self._joints[:n_steps]


@compiled
def _follow(
    packed: bytes,
    packed_owners: bytes,
    at: int,
    n_frames: int,
    streams: Array,
    diagnoses: Array,
    clocks: Array,
    all_tracks: Array,
    ticks: Array,
    tick_ms: float,
    tail_ms: float,
    steps: Array,
    step_joints: Array,
) -> tuple[int, int, int]:
    """From the word `at`, which begins the frame `n_frames`. Gives both anew, and `n` steps."""
    words, floats = np.frombuffer(packed, np.int32), np.frombuffer(packed, np.float32)
    owners = np.frombuffer(packed_owners, np.int64)
    time_words = np.empty(2, np.int32)
    time = time_words.view(np.float64)
    all_hands = np.empty(MAX_HANDS, HAND)
    n = np.int64(0)
    while n_frames < len(owners) and n < _BLOCK:
        owner = owners[n_frames]
        stream, clock, diagnosis = streams[owner], clocks[owner], diagnoses[owner]
        first = owner * MAX_HANDS
        tracks = all_tracks[first : first + MAX_HANDS]
        time_words[0], time_words[1], n_sent = words[at], words[at + 1], words[at + 2]
        t, hands_at, hand_size = float(time[0]), at + 3, 2 + 3 * stream.n_joints
        at = hands_at + n_sent * hand_size
        n_frames += 1

        n_hands = 0
        for hand_at in range(hands_at, at, hand_size):
            hand, values = all_hands[n_hands], floats[hand_at + 2 : hand_at + hand_size]
            # A client that packs its own frames may put anything in these two.
            hand.id, side = max(NO_ID, words[hand_at]), words[hand_at + 1]
            hand.side = side if 0 < side < _N_SIDES else 0
            _to_canonical(values, stream, hand.joints)
            if is_tracked(hand.joints):
                measure(hand)
                note_hand(diagnosis, hand, stream.is_image)
                n_hands += 1
            else:
                note_lost_hand(diagnosis, values)
        hands, last_t, is_end = all_hands[:n_hands], clock.t, np.isnan(t)
        if not is_end:
            note_time(diagnosis, t, hands[0].centre[0] if n_hands else 0.0, n_hands > 0)
        symptom = news(diagnosis, is_end)
        if symptom != SOUND:
            steps[n].kind, steps[n].track, steps[n].symptom = FAULT, first, symptom
            n += 1

        has_tracks = False
        for slot in range(MAX_HANDS):
            has_tracks |= tracks[slot].is_live
        verdict = JUMPED if is_end else read_clock(clock, t, has_tracks)
        if verdict == STRAY:
            steps[n].kind, steps[n].track, steps[n].symptom = FAULT, first, STRAY_TIME
            steps[n].t, steps[n].tick = t, last_t
            stream.n_strays += 1
            n += 1
        if verdict == STRAY or verdict == REPEATED:  # noqa: SIM109
            stream.n_skipped += 1
            continue
        for slot in range(MAX_HANDS):
            track, row = tracks[slot], first + slot
            if track.is_live and is_end and track.t == last_t:
                still, until = track.joints, last_t + tail_ms
                n = _resample(
                    track, row, still, last_t, until, tick_ms, ticks[row], steps, step_joints, n
                )
            if track.is_live and (verdict == JUMPED or is_lost(track, t)):
                lost_at = last_t if verdict == JUMPED else t
                n = _lose(track, row, lost_at, is_end, stream.is_watched, steps, n)
        if is_end:
            continue
        stream.n_frames += 1

        n = _assign(hands, tracks, first, t, stream.is_watched, ticks, steps, n)
        for slot in range(MAX_HANDS):
            for index in range(n_hands):
                if hands[index].slot == slot:
                    track, row, seen = tracks[slot], first + slot, hands[index].joints
                    take_up(track, hands[index], t)
                    n = _resample(
                        track, row, seen, t, t, tick_ms, ticks[row], steps, step_joints, n
                    )
        if stream.is_watched:
            n = _show(tracks, first, t, steps, step_joints, n)
    return int(at), n_frames, int(n)


@jitable
def _assign(
    hands: Array,
    tracks: Array,
    first: int,
    t: float,
    is_watched: bool,
    ticks: Array,
    steps: Array,
    n: Any,
) -> Any:
    """Give each hand a live track, unless it is set aside. `first` is the row of `tracks[0]`."""
    match_hands(hands, tracks, t)
    for index in range(len(hands)):
        slot = hands[index].slot
        if slot >= 0 and tracks[slot].is_broken:
            n = _drop(tracks[slot], first + slot, t, steps, n)
        if slot >= 0 and not tracks[slot].is_live:
            is_known = is_awaited(tracks[slot], t)
            _begin(tracks, hands[index], t, ticks[first + slot])
            tracks[slot].has_returned = is_known
    for _ in range(len(hands)):
        index = leftmost_new_hand(hands)
        if index < 0:
            break
        if is_duplicate(hands, index, DISTINCT):
            hands[index].slot = SET_ASIDE
            continue
        slot = hands[index].slot = spare_slot(hands, tracks, t)
        if tracks[slot].is_live:
            n = _lose(tracks[slot], first + slot, t, False, is_watched, steps, n)
        _begin(tracks, hands[index], t, ticks[first + slot])
    return n


@jitable
def _to_canonical(values: Array, stream: Any, joints: Array) -> None:
    for joint in range(N_JOINTS):
        a, b = 3 * stream.sources[joint, 0], 3 * stream.sources[joint, 1]
        for axis in range(3):
            total = 0.0
            for k in range(3):
                total += stream.axes[axis, k] * (values[a + k] + values[b + k])
            joints[joint, axis] = total / 2


@jitable
def _blend(before: Array, after: Array, weight: float, out: Array) -> None:
    for joint in range(N_JOINTS):
        for axis in range(3):
            out[joint, axis] = (1 - weight) * before[joint, axis] + weight * after[joint, axis]


@jitable
def _begin(tracks: Array, hand: Any, t: float, ticks: Array) -> None:
    track = tracks[hand.slot]
    track.number = spare_number(tracks)
    track.is_live, track.is_fresh, track.has_returned = True, True, False
    track.side, track.rightness, track.n_ticks = 0, 0.0, 0
    track.t = track.next_tick = t
    for axis in range(3):
        track.centre[axis], track.motion[axis] = hand.centre[axis], 0.0
    copy_joints(hand.joints, track.joints)
    copy_joints(hand.joints, ticks[0])


@jitable
def _describe(track: Any, row: int, kind: int, t: float, tick: float, step: Any) -> None:
    step.kind, step.track, step.t, step.tick = kind, row, t, tick
    step.hand = track.id if track.id >= 0 else track.number
    verdict = rightness(track.joints) if track.is_fresh and not track.rightness else track.rightness
    step.side = track.side if track.side else 1 + (verdict >= 0)
    step.is_end = step.is_last = False
    step.has_returned = track.has_returned and kind == FIRST_STEP


@jitable
def _drop(track: Any, row: int, t: float, steps: Array, n: Any) -> Any:
    track.is_live = False
    if track.is_fresh:
        if not track.has_returned:
            # It left no state behind, so there is nothing to return to.
            track.t = -np.inf
        return n
    _describe(track, row, HAND_GONE, t, min(track.t, t), steps[n])
    return n + 1


@jitable
def _lose(
    track: Any, row: int, t: float, is_end: bool, is_watched: bool, steps: Array, n: Any
) -> Any:
    """As `_drop`, for a hand that does not go on in a new track."""
    first, n = n, _drop(track, row, t, steps, n)
    if is_watched:
        _describe(track, row, HAND_LOST, t, t, steps[n])
        n += 1
    for at in range(first, n):
        steps[at].is_end = is_end
    return n


@jitable
def _show(tracks: Array, first: int, t: float, steps: Array, step_joints: Array, n: Any) -> Any:
    n_before = n
    for slot in range(MAX_HANDS):
        if tracks[slot].is_live and not tracks[slot].n_missed:
            _describe(tracks[slot], first + slot, HAND_SEEN, t, t, steps[n])
            copy_joints(tracks[slot].joints, step_joints[n, 0])
            n += 1
    if n > n_before:
        steps[n - 1].is_last = True
    return n


@jitable
def _resample(
    track: Any,
    row: int,
    joints: Array,
    t: float,
    until: float,
    tick_ms: float,
    ticks: Array,
    steps: Array,
    step_joints: Array,
    n: Any,
) -> Any:
    """Move the track to `joints`, seen at `t`, and emit the steps whose ticks lie up to `until`."""
    hop = len(ticks) - 1
    while track.next_tick <= until + _SLACK_MS:
        weight = min(1.0, (track.next_tick - track.t) / (t - track.t)) if t > track.t else 1.0
        track.n_ticks += 1
        _blend(track.joints, joints, weight, ticks[track.n_ticks])
        if track.n_ticks == hop:
            track.rightness = 0.98 * track.rightness + max(-1.0, min(1.0, rightness(joints)))
            kind = FIRST_STEP if track.is_fresh else NEXT_STEP
            _describe(track, row, kind, t, track.next_tick, steps[n])
            for tick in range(hop + 1):
                copy_joints(ticks[tick], step_joints[n, tick])
            copy_joints(ticks[hop], ticks[0])
            track.is_fresh, track.n_ticks = False, 0
            n += 1
        track.next_tick += tick_ms
    track.t = t
    copy_joints(joints, track.joints)
    return n

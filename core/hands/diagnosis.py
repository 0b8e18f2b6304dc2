"""Notices well-formed frames in which no gesture could ever be found, and says why.

One odd frame proves nothing, so symptoms are tallied. A stream is told once, as soon as a symptom
has lasted, or else at its end. A recording is refused if the symptom spoils most of it.
"""

from typing import Any

import numpy as np

from handcue.arrays import Array, record
from handcue.compiling import jitable
from handcue.errors import InputError
from handcue.hands.frames import BRIDGE_MS
from handcue.hands.joints import N_JOINTS, WRIST
from handcue.hands.timestamps import COUNTER_STEP, LEAST_INTERVAL_MS, MICROSECONDS_STEP

SOUND, STUCK, IN_SECONDS, COUNTING, TOO_SLOW, IN_MICROSECONDS, FALLING = range(7)
CENTRED, IN_PIXELS, INCOMPLETE = range(7, 10)
# Of a single frame that the clock has turned away. This one is told each time.
STRAY_TIME = 10
_OF_THE_CLOCK = (STUCK, IN_SECONDS, COUNTING, TOO_SLOW, IN_MICROSECONDS, FALLING)
_OF_THE_JOINTS = (CENTRED, IN_PIXELS, INCOMPLETE)

_AT_A_RATE = "Send each frame's own time in milliseconds, or give a file's rate (--fps or `fps`)."
_NORMALISED = "Layout mediapipe takes the normalised landmarks: fractions of the image, 0 to 1."
_ADVICE = {
    STUCK: "`t` stays the same from frame to frame, so it is constant or is in whole seconds. "
    + _AT_A_RATE,
    IN_SECONDS: "`t` advances by a millisecond a frame or less; send milliseconds, not seconds.",
    COUNTING: f"`t` counts frames, or whole seconds. {_AT_A_RATE}",
    TOO_SLOW: f"The frame rate is too low: frames are over {BRIDGE_MS:.0f} ms apart, and no "
    "movement can be followed across such a gap. Send 10 frames a second or more.",
    IN_MICROSECONDS: "`t` leaps by thousands a frame; send milliseconds, not microseconds. If "
    "these are milliseconds, the frame rate is too low.",
    FALLING: "`t` often falls. Send the frames in order, with rising milliseconds.",
    CENTRED: "The joints are centred on the hand, as MediaPipe's world landmarks are, so its "
    f"movement is lost. {_NORMALISED}",
    IN_PIXELS: f"The joints lie far outside the image, as if they were pixels. {_NORMALISED}",
    INCOMPLETE: "No hand can be used: each lacks a finger or a coordinate (NaN or null), or has "
    "no size. Send x, y and z of every joint; from a Leap, all five `pointables` of each hand.",
}

DIAGNOSIS = record(
    ("t", "f8"),  # of the last frame, whatever became of it
    ("x", "f8"),  # its first coordinate
    ("n_timed", "i8"),  # frames with a hand that came a sound interval after the last
    ("n_untimed", "i8"),  # those since the last such frame
    ("n_spoilt", "i8"),  # those that came when that had long been so
    ("n_good_hands", "i8"),
    ("tally", "i8", (len(_ADVICE) + 1,)),
    ("is_told", "u1", (len(_ADVICE) + 1,)),
)

# In frames: when a symptom has lasted, and the fewest from which anything is concluded.
_LASTING, _FEWEST = 20, 3
# In image widths, from the corner; and in palm lengths.
_FAR_OUTSIDE, _CENTRED_WITHIN = 4.0, 0.6


@jitable
def interval_symptom(before: float, t: float) -> int:
    gap = t - before
    if gap <= 0:
        return FALLING if gap else STUCK
    if gap <= COUNTER_STEP and gap % 1 == 0 and t % 1 == 0:
        return COUNTING
    if gap < LEAST_INTERVAL_MS:
        return IN_SECONDS
    if gap > BRIDGE_MS:
        return TOO_SLOW if gap < MICROSECONDS_STEP else IN_MICROSECONDS
    return SOUND


@jitable
def note_time(diagnosis: Any, t: float, x: float, has_hands: bool) -> None:
    symptom = interval_symptom(diagnosis.t, t)
    is_resent, is_first = symptom == STUCK and x == diagnosis.x, np.isnan(diagnosis.t)
    diagnosis.t, diagnosis.x = t, x
    if is_first or not has_hands or (is_resent and diagnosis.n_timed):
        return
    diagnosis.tally[symptom] += 1
    # A client that polls faster than its sensor sends the same frame again, and loses nothing.
    if is_resent:
        return
    diagnosis.n_timed += symptom == SOUND
    diagnosis.n_untimed = 0 if symptom == SOUND else diagnosis.n_untimed + 1
    diagnosis.n_spoilt += diagnosis.n_untimed >= _LASTING


@jitable
def note_hand(diagnosis: Any, hand: Any, is_image: bool) -> None:
    """For a hand that is tracked."""
    symptom = _image_symptom(hand) if is_image else SOUND
    if symptom == SOUND:
        diagnosis.n_good_hands += 1
    else:
        diagnosis.tally[symptom] += 1


@jitable
def note_lost_hand(diagnosis: Any, values: Array) -> None:
    """All zeros or all NaN is how a tracker says that it sees none. Anything else was meant."""
    for value in values:
        if 0 < abs(value) < np.inf:
            diagnosis.tally[INCOMPLETE] += 1
            return


@jitable
def _image_symptom(hand: Any) -> int:
    """No hand is tracked far outside the image, nor right across its corner."""
    if max(abs(hand.centre[0]), abs(hand.centre[1])) > _FAR_OUTSIDE:
        return IN_PIXELS
    x = y = 0.0
    for joint in range(N_JOINTS):
        x, y = x + hand.joints[joint, 0], y + hand.joints[joint, 1]
    is_from_wrist = hand.joints[WRIST, 0] == 0 and hand.joints[WRIST, 1] == 0
    is_centred = np.hypot(x, y) < _CENTRED_WITHIN * N_JOINTS * hand.palm_length
    return CENTRED if is_from_wrist or is_centred else SOUND


@jitable
def _commonest_of_the_clock(diagnosis: Any) -> int:
    found = STUCK
    for symptom in _OF_THE_CLOCK:
        if diagnosis.tally[symptom] > diagnosis.tally[found]:
            found = symptom
    return found


@jitable
def _was_never_timed(diagnosis: Any) -> bool:
    return not diagnosis.n_timed and diagnosis.tally[_commonest_of_the_clock(diagnosis)] >= _FEWEST


@jitable
def _of_the_joints(diagnosis: Any, fewest: int) -> int:
    for symptom in _OF_THE_JOINTS:
        n_hands = diagnosis.tally[symptom]
        # Some trackers leave hidden joints out, so those hands are only lost if others are whole.
        most_good = 0 if symptom == INCOMPLETE else n_hands
        if n_hands >= fewest and diagnosis.n_good_hands <= most_good:
            return symptom
    return SOUND


@jitable
def news(diagnosis: Any, is_end: bool) -> int:
    """A symptom of which the stream must now be told, or `SOUND`."""
    symptom = _of_the_joints(diagnosis, _FEWEST if is_end else _LASTING)
    if symptom == SOUND or diagnosis.is_told[symptom]:
        is_bad = diagnosis.n_untimed >= _LASTING or (is_end and _was_never_timed(diagnosis))
        symptom = _commonest_of_the_clock(diagnosis) if is_bad else SOUND
    if diagnosis.is_told[symptom]:
        return SOUND
    diagnosis.is_told[symptom] = True
    return symptom


def _refusal(symptom: int) -> InputError:
    code = "bad_timestamp" if symptom in _OF_THE_CLOCK else "bad_joints"
    return InputError(code, _ADVICE[symptom])


def explained(symptom: int, before: float, t: float) -> InputError:
    """For a stream. `t` and the time `before` it are for a `STRAY_TIME`."""
    if symptom != STRAY_TIME:
        return _refusal(symptom)
    advice = "Send rising milliseconds,"
    if BRIDGE_MS < t - before < MICROSECONDS_STEP:
        advice = "The frame rate is too low, or frames are missing. Send"
    return InputError(
        "bad_timestamp",
        f"`t` went from {before} to {t}, so the frame was skipped. {advice} a frame at least "
        f"every {BRIDGE_MS:.0f} ms, also with no hand in view.",
    )


def check_recording(diagnosis: Any, n_strays: int, is_rate_given: bool) -> None:
    """Refuse a whole recording that cannot be used. `n_strays` frames were out of order."""
    if symptom := _of_the_joints(diagnosis, _FEWEST):
        raise _refusal(symptom)
    n_frames = diagnosis.tally[[SOUND, *_OF_THE_CLOCK]].sum()
    symptom = _commonest_of_the_clock(diagnosis)
    if is_rate_given and symptom in (COUNTING, IN_SECONDS):
        return
    is_spoilt = diagnosis.n_spoilt > n_frames / 3 or n_strays > 2 + n_frames / 4
    if is_spoilt or _was_never_timed(diagnosis):
        raise _refusal(symptom)

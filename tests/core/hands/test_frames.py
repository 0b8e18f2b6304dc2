import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from handcue import InputError, Recording
from handcue.hands.frames import FramePacker
from handcue.hands.layouts import Source

PACKER = FramePacker(Source.canonical())
JOINTS = (np.arange(63).reshape(21, 3) / 4).tolist()
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


def frame(**hand):
    return {"t": 5, "hands": [{"joints": JOINTS, **hand}]}


def test_a_packed_frame_comes_back_whole():
    sent = frame(id=7, side="left")
    assert list(PACKER.unpack(PACKER.pack(sent) * 2)) == [sent, sent]


def test_an_array_packs_as_its_frames_do():
    assert PACKER.pack_array(np.array([5.0]), np.array([JOINTS])) == PACKER.pack(frame())
    assert PACKER.pack(frame(joints=np.array(JOINTS))) == PACKER.pack(frame())


@pytest.mark.parametrize("lost", [0, float("nan"), None])
def test_zero_nan_and_null_joints_are_a_lost_hand(lost):
    packed = PACKER.pack(frame(joints=[[lost] * 3] * 21))
    assert list(PACKER.unpack(packed)) == [{"t": 5, "hands": []}]


@pytest.mark.parametrize(
    ("bad", "code", "advice"),
    [
        ([], "bad_frame", "`t` and `hands`"),
        ({"t": "5", "hands": []}, "bad_timestamp", "milliseconds"),
        ({"t": True, "hands": []}, "bad_timestamp", "milliseconds"),
        ({"t": float("nan"), "hands": []}, "bad_timestamp", "milliseconds"),
        ({"t": 5, "hands": None}, "bad_frame", "send []"),
        ({"t": 5, "hands": [JOINTS]}, "bad_frame", "`joints`"),
        ({"t": 5, "hands": frame()["hands"] * 5}, "too_many_hands", "not 5"),
        (frame(joints=JOINTS + JOINTS[:5]), "bad_joints", "mrtk"),
        (frame(joints=[[1, 2], [1, 2, 3, 4], *JOINTS[2:]]), "bad_joints", "Joint 0"),
        (frame(joints=[*JOINTS[:20], ["1", "2", "3"]]), "bad_joints", "Joint 20"),
        (frame(id=-1), "bad_frame", "`id`"),
        (frame(id="a"), "bad_frame", "`id`"),
        (frame(side="up"), "bad_frame", "`side`"),
    ],
)
def test_a_bad_frame_says_what_to_change(bad, code, advice):
    with pytest.raises(InputError) as raised:
        PACKER.pack(bad)
    assert raised.value.code == code
    assert advice in raised.value.message


@settings(max_examples=300, derandomize=True, deadline=None)
@given(JSON, st.sampled_from(["frame", "t", "hands", "hand", "id", "side", "joints", "joint"]))
def test_any_json_anywhere_packs_to_one_frame_or_is_refused(value, place):
    sent = {
        "frame": value,
        "t": frame() | {"t": value},
        "hands": frame() | {"hands": value},
        "hand": frame() | {"hands": [value]},
        "joint": frame(joints=[value, *JOINTS[1:]]),
    }.get(place, frame(**{place: value}))
    try:
        packed = PACKER.pack(sent)
    except InputError:
        return
    assert len(list(PACKER.unpack(packed))) == 1


def test_parts_that_begin_past_a_recordings_end_are_empty():
    recording = Recording.from_rate(Source.canonical(), np.ones((2, 21, 3)), 30)
    parts = [(one.n_frames, one.packed) for one in recording.parts([0, 21])]
    assert parts == [(2, recording.packed), (0, b"")]

import json

import numpy as np
import pytest

from handcue.errors import InputError
from handcue.hands.layouts import Source
from handcue.hands.reader import read_recording
from handcue.hands.recording import Recording
from handcue.hands.synthetic import perform
from handcue.model.datasets.catalog import dataset

TAKE = perform(["two"])
FRAMES = TAKE.frames()[:5]
ARRAY = TAKE.joints[:5].tolist()
START = {"type": "start", "layout": "canonical", "trace": True}
CANONICAL = {"layout": "canonical"}


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def table(rows):
    return "".join("".join(f"{value};" for value in row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(contents, source=None, fps=None):
        path = tmp_path / "take"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_recording(path, source, fps)

    return read


@pytest.mark.parametrize("dress", [str, lambda text: "\ufeff\n" + text.replace("\n", "\r\n\r\n")])
@pytest.mark.parametrize(
    ("text", "source"),
    [
        (lines(*FRAMES), CANONICAL),
        (lines(START, *FRAMES, {"type": "end"}), {"layout": None}),
        (lines(START | {"layout": "mrtk"}, *FRAMES), CANONICAL),
        (json.dumps(FRAMES), CANONICAL),
        (json.dumps(CANONICAL | {"frames": FRAMES}), None),
        (json.dumps(CANONICAL | {"frames": FRAMES}, indent=1), None),
    ],
    ids=["lines", "start", "overridden", "list", "body", "indented"],
)
def test_every_json_form_gives_the_same_recording(read, text, source, dress):
    assert read(dress(text), source) == Recording.from_frames(Source.canonical(), FRAMES)


def test_an_array_is_timed_by_the_given_rate_or_else_its_own(read):
    body = json.dumps(CANONICAL | {"frames": ARRAY, "fps": 10})
    assert [frame["t"] for frame in read(body).frames()] == [0, 100, 200, 300, 400]
    assert [frame["t"] for frame in read(body, fps=50).frames()] == [0, 20, 40, 60, 80]


def test_a_hololens_row_has_its_own_time_and_may_be_a_lost_hand(read):
    recording = read(table([[0, 0.5, *range(78)], [1, 0.75, *[0] * 78]]))
    seen, lost = recording.frames()
    assert (recording.source.layout, seen["t"]) == ("mrtk", 500)
    assert seen["hands"][0]["joints"] == np.arange(78).reshape(26, 3).tolist()
    assert lost == {"t": 750, "hands": []}


def test_a_shrec21_row_loses_its_quaternions(read):
    recording = read(table([range(140)] * 2))
    _, frame = recording.frames()
    assert (recording.source.layout, frame["t"]) == ("shrec21", 20)
    assert frame["hands"][0]["joints"][:2] == [[0, 1, 2], [7, 8, 9]]


@pytest.mark.parametrize(
    ("name", "folder"), [("shrec22", "training_set"), ("shrec21", "training_set/sequences")]
)
def test_contest_files_read_as_they_do_for_training(datasets, name, folder):
    stream = dataset(name).load("validation")[0]
    assert read_recording(datasets / name / folder / f"{stream.name}.txt") == stream.recording


@pytest.mark.parametrize(
    ("contents", "reason"),
    [
        (" \n", "no frames"),
        ("[]", "no frames"),
        (lines(START), "no frames"),
        (b"\x89PNG\xff", "not UTF-8"),
        ("a,b\n1,2\n", "format is not known"),
        (lines(*FRAMES), "give --layout"),
        (lines(START | {"layout": "glove"}, *FRAMES), "unknown layout"),
        (lines(START | {"layout": "mrtk"}, *FRAMES), "line 2: Layout mrtk takes 26"),
        (lines(START, FRAMES[0]) + '\n{"t": 1', "line 4: Not valid JSON"),
        (lines(START, FRAMES[0], 7), "line 3: A frame needs"),
        ('{\n"layout": "canonical"}', "a list `frames`"),
        (json.dumps(CANONICAL | {"frames": ARRAY}), "give --fps"),
        (json.dumps(CANONICAL | {"frames": ARRAY, "fps": 0}), "give --fps"),
        (json.dumps(CANONICAL | {"frames": [ARRAY[0], []], "fps": 30}), "frames × joints × 3"),
        (table([range(80), range(79)]), "line 2: Expected 80 values, got 79"),
        (table([range(80), ["x", *range(79)]]), "line 2: .*'x'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_by_name_with_the_reason(read, contents, reason):
    with pytest.raises(InputError, match=f"take: .*{reason}"):
        read(contents)

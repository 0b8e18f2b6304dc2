"""Coverage-guided fuzzing of the parsers, and of the detector behind them.

    python -m tests.support.fuzz_targets frames|recordings|sets FOLDER -max_total_time=600

FOLDER gets the corpus, and any input that fails. Further arguments go to libFuzzer.
"""

import io
import json
import math
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from random import Random

import atheris
import numpy as np

from tests.support.fuzzing import assert_paired, assert_sound

# Compiled code checks no index unless told to, and its cache does not record whether it was.
os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(Path(sys.argv[2], "compiled")))

# Only the parsers: Numba cannot compile instrumented code.
with atheris.instrument_imports(include=["handcue"]):
    from handcue.errors import InputError
    from handcue.hands.frames import FramePacker
    from handcue.hands.layouts import Source
    from handcue.hands.recording import Recording
    from handcue.recordings.options import ReadOptions
    from handcue.recordings.reader import parse_recording
    from handcue.store import set_file
    from handcue.store.records import RawExample

from handcue.classification import classify
from handcue.detector.options import DetectorOptions
from handcue.engine import Engine
from handcue.offline import events_of
from handcue.runtime.bundle import Bundle
from handcue.synthetic import perform
from handcue.teaching.example import Example

# This route needs no compiling.
BUNDLE = Bundle.load(eigen="onnx")
CANONICAL, EVERYTHING = Source.canonical(), DetectorOptions()
PACKER = FramePacker(CANONICAL)
TAKE = perform(["swipe_left"], fps=10)
FIRST = TAKE.spans[0][1]
TIMES, MM = TAKE.times_ms[FIRST:][:5].round(), (1000 * TAKE.joints[FIRST:][:5]).round()
CLIP = Recording.from_array(CANONICAL, MM, TIMES)
ODD_VALUES = [
    *(None, True, "", "timestamp", "start", [], [[]], [[[]]], [None], {}, {"x": []}, {"x": [[]]}),
    *(0, -1, 0.5, 5e-324, 1e-30, 9e11, 9e14, 2**31, 1e39, 1e308, 10**400, math.inf, math.nan),
]


def assert_good(events):
    events = list(map(asdict, events))
    assert_sound(events)
    assert_paired(events)


def fuzz_frames(data):
    """A binary message, among the good frames of its own stream and of a neighbour."""
    try:
        pieces = PACKER.pieces(data, 2)
    except InputError:
        return
    assert b"".join(piece for piece, _ in pieces) == data
    engine = Engine(BUNDLE)
    watched = DetectorOptions(updates=True, hold_ms=300, also=("spread",))
    stream, neighbour = (engine.open(CANONICAL, x, trace=True) for x in (watched, EVERYTHING))
    for piece, n_frames in [(CLIP.packed, CLIP.n_frames), *pieces]:
        engine.put_packed(stream, piece, n_frames)
    engine.put_packed(neighbour, CLIP.packed, CLIP.n_frames)
    engine.end(stream)
    engine.end(neighbour)
    for events in engine.advance().values():
        assert_good(events)
    counts = engine.summary(stream)
    assert counts["frames"] + counts["skipped"] == CLIP.n_frames + sum(n for _, n in pieces)
    assert engine.summary(neighbour)["frames"] == CLIP.n_frames


def frame_seeds():
    later = [frame | {"t": frame["t"] + 500} for frame in CLIP.frames()]
    hands = later[0]["hands"]
    for others in ([], hands, 3 * [hands[0] | {"id": 7, "side": "left"}]):
        yield b"".join(PACKER.pack(frame | {"hands": frame["hands"] + others}) for frame in later)
    yield PACKER.pack(later[0] | {"hands": []}) + PACKER.pack(later[1])


def fuzz_recordings(data):
    for source, fps in ((None, None), ({"layout": "leap"}, 10)):
        with suppress(InputError):
            recording = parse_recording(data, ReadOptions(source or {}, fps))
            assert recording.n_frames == len(list(recording.frames()))
            assert_good(events_of(BUNDLE, recording, EVERYTHING, trace=True))
            assert_sound(asdict(classify(BUNDLE, recording, EVERYTHING)))
            return


def recording_seeds():
    frames, start = list(CLIP.frames())[:3], {"type": "start", "layout": "canonical"}
    fields = ["mcpPosition", "pipPosition", "dipPosition", "btipPosition"]
    fingers = [[1, kind, *MM[0, 1 + 4 * kind :][:4].tolist()] for kind in range(5)]
    names = ["handId", "type", *fields]
    leap = {
        "timestamp": 1000,
        "hands": [{"id": 1, "type": "left", "wrist": MM[0, 0].tolist()}],
        "pointables": [dict(zip(names, finger, strict=True)) for finger in fingers],
    }
    schema = ["timestamp", {"hands": [["id", "type", "wrist"]]}, {"pointables": [names]}]
    documents = [
        {"layout": "canonical", "frames": frames},
        {"layout": "canonical", "fps": 10, "frames": MM[:3].tolist()},
        {"layout": "mediapipe", "mirrored": True, "image_size": [4, 3], "frames": frames},
        [start, *frames, {"type": "end"}],
        [{"version": 6}, leap],
        {"frames": [schema, [1000, [[*leap["hands"][0].values()]], fingers]]},
    ]
    texts = [*map(json.dumps, documents), "\n".join(map(json.dumps, [start, *frames]))]
    header = ["time", *(f"{axis}{joint}" for joint in range(21) for axis in "xyz")]
    rows = np.column_stack([TIMES, MM.reshape(len(MM), -1)]).astype(int)
    dated = [[f"1970-01-01T00:00:{t / 1000:06.3f}Z", *others] for t, *others in rows]
    for separator, table in ((",", [header, *rows]), (" ", rows), (";", dated)):
        texts.append("\n".join(separator.join(map(str, row)) for row in table))
    yield from map(str.encode, texts)
    for array in (rows, MM.astype("f4")):
        np.save(file := io.BytesIO(), array)
        yield file.getvalue()


def fuzz_sets(data):
    with suppress(InputError):
        include, examples = set_file.load(data)
        _, again = set_file.load(set_file.dump(include, examples))
        assert [each.label for each in again] == [each.label for each in examples]
        for example in examples:
            assert np.isfinite(Example.prepare(BUNDLE, example.recording).main.track.joints).all()


def set_seeds():
    yield set_file.dump(["ok"], [RawExample("flick", CLIP)])


def with_odd_value(node, rng):
    if not (node and isinstance(node, dict | list)) or rng.random() < 0.15:
        return rng.choice(ODD_VALUES)
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if rng.random() < 0.1:
        del node[key]
    else:
        node[key] = with_odd_value(node[key], rng)
    return node


def mutate(data, most_bytes, seed):
    """Changed bytes seldom leave JSON valid or frames whole, so half the changes keep the form."""
    rng = Random(seed)
    if rng.random() < 0.5:
        with suppress(ValueError, RecursionError):
            return json.dumps(with_odd_value(json.loads(data), rng)).encode()[:most_bytes]
        at = rng.randrange(len(data) + 1)
        window = data[at : at + 16]
        return data[:at] + (atheris.Mutate(window, 16) + window)[: len(window)] + data[at + 16 :]
    return atheris.Mutate(data, most_bytes)


TARGETS = {
    "frames": (fuzz_frames, frame_seeds),
    "recordings": (fuzz_recordings, recording_seeds),
    "sets": (fuzz_sets, set_seeds),
}

if __name__ == "__main__":
    script, name, folder, *arguments = sys.argv
    target, seeds = TARGETS[name]
    corpus = Path(folder, name)
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds()):
        # Compiling now keeps it from counting as a hang.
        target(seed)
        (corpus / f"seed-{index}").write_bytes(seed)
    options = [f"-artifact_prefix={folder}/", "-timeout=30", "-max_len=8192", *arguments]
    atheris.Setup([script, str(corpus), *options], target, custom_mutator=mutate)
    atheris.Fuzz()

"""CPU time of every feature through every interface, on a usual input and on ten times that.

python -m benchmarks.speed.features [--only NAME...] [--quick]
"""

import argparse
import io
import resource
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from inspect import unwrap
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from websockets.sync.client import connect

from benchmarks.speed.footage import DECIMALS, FPS, compact, footage
from benchmarks.speed.processes import (
    HANDCUE,
    HOST,
    ROOT,
    Server,
    bench,
    output_of,
    request,
    running,
)
from handcue import Bundle, InputError, Library, Recognizer, Recording, Source
from handcue.arrays import Array
from handcue.classification import classify
from handcue.cli.client import Endpoint, stream_events
from handcue.detector.options import DetectorOptions
from handcue.model.datasets.catalog import dataset
from handcue.model.training.recipes import recipe_named
from handcue.offline import detect
from handcue.recordings.options import ReadOptions
from handcue.recordings.reader import parse_recording
from handcue.synthetic import improvise, invent, perform

GROWTH = 10
# Noise alone can add this much to a ratio of two times.
TOLERANCE = 1.3
CLIP_S, RECORDING_S, N_EXAMPLES, N_LABELS, BATCH_SIZE = 2, 30, 3, 2, 8
_NUMBERS = count()


class Case(NamedTuple):
    name: str
    size: int
    unit: str
    call: Callable[[], object]


@dataclass(frozen=True)
class Setting:
    server: Server
    library: Library
    scratch: Path

    def cpu_s_of(self, call: Callable[[], object]) -> float:
        """Of this process, the server and the commands that `call` runs."""
        others, began = self._others_cpu_s(), time.process_time()
        call()
        own = time.process_time() - began
        return own + self._others_cpu_s() - others

    def _others_cpu_s(self) -> float:
        commands = resource.getrusage(resource.RUSAGE_CHILDREN)
        return self.server.cpu_s() + commands.ru_utime + commands.ru_stime

    def rest(self, path: str, body: bytes) -> bytes:
        with self.server.connection() as connection:
            return request(connection, path, body)

    def file(self, contents: bytes) -> Path:
        path = self.scratch / _new_name()
        path.write_bytes(contents)
        return path

    def stream(self, start: dict[str, Any], messages: list[bytes], text: bool) -> None:
        url = f"ws://{HOST}:{self.server.port}/v1/stream"
        with connect(url, max_queue=None, proxy=None, compression=None) as socket:
            socket.send(compact({"type": "start", **start}), text=True)
            for message in messages:
                socket.send(message, text=text)
            socket.send('{"type": "end"}')
            if faults := [reply for reply in socket if '"error"' in reply]:
                raise RuntimeError(faults[0])


def _new_name() -> str:
    return f"n{next(_NUMBERS)}"


def _over(seconds: float) -> Callable[..., Case]:
    """Makes the cases whose input is `seconds` of frames."""
    return lambda name, *call: Case(name, round(seconds * FPS), "frames", partial(*call))


def library(setting: Setting, scale: int) -> Iterator[Case]:
    layout, frames = footage().source.layout, footage().frames(RECORDING_S * scale)
    recognizer, case = Recognizer(layout), _over(RECORDING_S * scale)
    yield case("push, frame by frame", _push_each, recognizer, frames)
    yield case("push_many", lambda: (recognizer.push_many(frames), recognizer.end()))
    yield case("detect", recognizer.detect, frames)
    yield case("detect, raw Leap frames", Recognizer("leap").detect, _leap_frames(scale))
    yield _over(CLIP_S * scale)("classify", recognizer.classify, footage().frames(CLIP_S * scale))


def rest(setting: Setting, scale: int) -> Iterator[Case]:
    seconds, layout = RECORDING_S * scale, footage().source.layout
    case, leap = _over(seconds), compact({"layout": "leap", "frames": _leap_frames(scale)})
    yield case("detect, JSON", setting.rest, "/v1/detect", footage().body(seconds))
    yield case("detect, raw Leap frames", setting.rest, "/v1/detect", leap)
    for name in ("CSV", ".npy"):
        path = f"/v1/detect?layout={layout}&fps={FPS}"
        yield case(f"detect, {name}", setting.rest, path, _files(seconds)[name])
    clip = footage().body(CLIP_S * scale)
    yield _over(CLIP_S * scale)("classify", setting.rest, "/v1/classify", clip)


def socket(setting: Setting, scale: int) -> Iterator[Case]:
    seconds, start = RECORDING_S * scale, {"layout": footage().source.layout}
    case, binary = _over(seconds), footage().binary_frames(seconds)
    yield case("JSON", setting.stream, start, [*map(compact, footage().frames(seconds))], True)
    yield case("binary", setting.stream, start, binary, False)
    yield case("binary, traced", setting.stream, start | {"trace": True}, binary, False)
    leap = [*map(compact, _leap_frames(scale))]
    yield case("raw Leap frames", setting.stream, {"layout": "leap"}, leap, True)
    sent = (Endpoint(setting.server.url), footage().recording(seconds), DetectorOptions())
    yield case("binary, many frames to a message", lambda: list(stream_events(*sent)))


def interaction(setting: Setting, scale: int) -> Iterator[Case]:
    """With two hands in view throughout."""
    seconds, source = RECORDING_S * scale, footage().source
    case, both = _over(seconds), _two_hands(footage().cut(seconds), footage().cut(seconds, 1))
    recording, start = Recording.from_rate(source, both, FPS), {"layout": source.layout}
    frames, binary = [*recording.frames()], [*recording.packed_frames()]
    ways: dict[str, dict[str, Any]] = {
        "two hands": {},
        "updates": {"updates": True},
        "engage and hold_ms": {"engage": {"label": "ok"}, "hold_ms": 700},
        "spread and squeeze": {"also": ["spread", "squeeze"]},
    }
    for name, options in ways.items():
        yield case(f"{name}, push", _push_each, Recognizer(source.layout, **options), frames)
        yield case(f"{name}, socket", setting.stream, start | options, binary, False)
        if name != "updates":
            body = compact(start | options | {"frames": frames})
            yield case(f"{name}, REST", setting.rest, "/v1/detect", body)
    changes = [compact({"type": "configure", "cooldown_ms": ms}) for ms in range(50 * scale)]
    yield Case("configure", len(changes), "messages", partial(setting.stream, start, changes, True))


def _two_hands(first: Array, second: Array) -> Array:
    """Far apart, in the units of either kind of footage."""
    return np.stack([first, np.add(second, (1, 0, 0))], 1)


def _push_each(recognizer: Recognizer, frames: list[dict[str, Any]]) -> None:
    for frame in frames:
        recognizer.push(frame)
    recognizer.end()


def cli(setting: Setting, scale: int) -> Iterator[Case]:
    handcue, case = partial(output_of, *HANDCUE), _over(RECORDING_S * scale)
    long, clip = (setting.file(footage().body(s * scale)) for s in (RECORDING_S, CLIP_S))
    yield case("detect", handcue, "detect", long)
    yield case("replay --fast", handcue, "replay", long, "--fast", "--url", setting.server.url)
    yield _over(CLIP_S * scale)("classify", handcue, "classify", clip)
    files = [
        setting.file(compact({"layout": "canonical", "frames": list(example.frames())}))
        for example in _examples(0, N_EXAMPLES * scale)
    ]
    yield Case("teach", len(files), "examples", lambda: handcue("teach", _new_name(), "a", *files))


def taught(setting: Setting, scale: int) -> Iterator[Case]:
    library, examples = setting.library, _examples(0, N_EXAMPLES * scale)
    body = compact({"layout": "canonical", "examples": [list(one.frames()) for one in examples]})
    for how, call in (
        ("library", lambda: library.teach(_new_name(), "a", examples)),
        ("REST", lambda: setting.rest(f"/v1/sets/{_new_name()}/gestures/a", body)),
    ):
        yield Case(f"teach a label, {how}", len(examples), "examples", call)

    joints = (perform(["circle"], seed=seed).joints for seed in range(len(examples)))
    pairs = [Recording.from_rate(Source.canonical(), _two_hands(x, x), FPS) for x in joints]
    what = "teach a two-handed label, library"
    yield Case(what, len(pairs), "examples", lambda: library.teach(_new_name(), "a", pairs))

    name, n_labels = _taught_set(library, scale), N_LABELS * scale
    layout, exported = footage().source.layout, library.export(name)
    recognizer, frames = Recognizer(layout, taught=library[name]), footage().frames(RECORDING_S)
    for what, *call in (
        ("export, library", library.export, name),
        ("import, library", lambda: library.import_(_new_name(), exported)),
        ("import, REST", lambda: setting.rest(f"/v1/sets/{_new_name()}/import", exported)),
        ("classify a clip, library", recognizer.classify, footage().frames(CLIP_S)),
        (f"detect in {RECORDING_S} s, library", recognizer.detect, frames),
        (f"push {RECORDING_S} s", _push_each, recognizer, frames),
    ):
        yield Case(what, n_labels, "labels", partial(*call))

    seconds, options = RECORDING_S * scale, {"gestures": _taught_set(library, 1)}
    case, binary = _over(seconds), footage().binary_frames(seconds)
    yield case("detect, REST", setting.rest, "/v1/detect", footage().body(seconds, **options))
    yield case("socket", setting.stream, {"layout": layout, **options}, binary, False)


def papers(setting: Setting, scale: int) -> Iterator[Case]:
    clip = footage().recording(CLIP_S * scale)
    for name in ("fg2019-14", "fg2021-14", "fg2021-28"):
        bundle = Bundle.load(ROOT / "benchmarks/models" / name)
        yield _over(CLIP_S * scale)(f"{name}, classify", classify, bundle, clip, DetectorOptions())

    online, seconds = Bundle.load(ROOT / "benchmarks/models" / "fg2021-online"), 3 * CLIP_S * scale
    recording = footage().recording(seconds)
    yield _over(seconds)("fg2021-online, detect", detect, online, recording, DetectorOptions())
    joints = improvise(0, scale, fps=FPS).joints[: 11 * scale].astype(np.float32)
    encode = partial(online.graphs["stream"].run, {"joints": joints.reshape(scale, 1, 11, -1, 3)})
    yield Case("fg2021-online, the network alone", scale, "clips", encode)
    heads = encode()[1][:, 0]
    pairs = {"head1": heads, "head2": heads, "gap": np.ones(scale, np.float32)}
    yield Case("fg2021-online, the TDN", scale, "pairs", partial(online.graphs["tdn"].run, pairs))


def loading(setting: Setting, scale: int) -> Iterator[Case]:
    seconds, source = RECORDING_S * scale, {"layout": footage().source.layout}
    case, leap = _over(seconds), b"\n".join(map(compact, _leap_frames(scale)))
    for name, contents in _files(seconds).items():
        yield case(f"read {name}", parse_recording, contents, ReadOptions(source, FPS))
    yield case("read a Leap recording", parse_recording, leap, ReadOptions({"layout": "leap"}))
    yield case("generate a synthetic hand", lambda: improvise(0, seconds, fps=FPS))
    # Data sets come in their own sizes.
    split = "validation" if scale == 1 else "train"
    for name in ("shrec22", "shrec21", "shrec17"):
        cached = dataset(name).load
        try:
            n_frames = sum(len(one.joints) for one in cached(split))
        except InputError:
            continue
        yield Case(f"load {name}", n_frames, "frames", partial(unwrap(cached), split))


def training(setting: Setting, scale: int) -> Iterator[Case]:
    size = BATCH_SIZE * scale
    changes = {"batch_size": size, "data": {"synthetic": 1}, "synthetic_minutes": 6}
    for name in ("tiny", "default-stream"):
        torch.manual_seed(0)
        task = recipe_named(name, changes).task(torch.device("cpu"))
        yield Case(f"a step of {name}", size, "crops", partial(_step, task, task.optimizers()))


def _step(task: Any, optimizers: list[torch.optim.Optimizer]) -> None:
    task.network.zero_grad()
    task.loss(0).backward()
    for optimizer in optimizers:
        optimizer.step()


@cache
def _examples(label: int, n_examples: int) -> list[Recording]:
    takes = (perform([invent(label)], seed=seed) for seed in range(n_examples))
    return [Recording.from_rate(Source.canonical(), take.joints, FPS) for take in takes]


@cache
def _taught_set(library: Library, scale: int) -> str:
    name = _new_name()
    for label in range(N_LABELS * scale):
        library.teach(name, f"gesture {label}", _examples(label, N_EXAMPLES))
    return name


@cache
def _files(seconds: float) -> dict[str, bytes]:
    joints, table, array = footage().cut(seconds), io.BytesIO(), io.BytesIO()
    np.savetxt(table, joints.reshape(len(joints), -1), f"%.{DECIMALS}f", ",")
    np.save(array, joints)
    numbers = np.indices(joints.shape[:2]).reshape(2, -1).T
    rows, header = np.column_stack([numbers, joints.reshape(-1, 3)]), "frame,joint,x,y,z"
    formats = ["%d"] * 2 + [f"%.{DECIMALS}f"] * 3
    np.savetxt(long := io.BytesIO(), rows, formats, ",", header=header, comments="")
    return {
        "JSON Lines": b"\n".join(map(compact, footage().frames(seconds))),
        "CSV": table.getvalue(),
        "CSV of a joint to a row": long.getvalue(),
        ".npy": array.getvalue(),
    }


@cache
def _leap_frames(scale: int) -> list[dict[str, Any]]:
    """A synthetic hand in the Leap service's form, with only the fields that handcue reads."""
    take = improvise(0, RECORDING_S * scale, fps=FPS)
    fields = ("mcpPosition", "pipPosition", "dipPosition", "btipPosition")
    millimetres = (1000 * take.joints.astype(float)).round(3).tolist()
    return [
        {
            "timestamp": round(1000 * t_ms),
            "hands": [{"id": 1, "type": take.side, "wrist": wrist}],
            "pointables": [
                {"handId": 1, "type": kind} | dict(zip(fields, others[4 * kind :], strict=False))
                for kind in range(5)
            ],
        }
        for t_ms, (wrist, *others) in zip(take.times_ms.tolist(), millimetres, strict=True)
    ]


def _cpu_ms(setting: Setting, case: Case, budget_s: float) -> float:
    """The least of as many calls as fit the budget, as the first may have had to warm up."""
    times: list[float] = []
    while len(times) < 2 or (sum(times) < budget_s and len(times) < 20):
        times.append(setting.cpu_s_of(case.call))
    return 1000 * min(times)


PARTS = {
    part.__name__: part
    for part in (library, rest, socket, interaction, cli, taught, papers, loading, training)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--quick", action="store_true", help="only check that it all runs")
    options = parser.parse_args()
    scales, budget_s = ((1, 2), 0) if options.quick else ((1, GROWTH), 0.3)
    with bench() as scratch, running() as server, Library() as taught_sets:
        setting = Setting(server, taught_sets, scratch)
        print(f"Replaying {footage().credit}. Leap frames and taught examples are synthetic.")
        print("Times are the CPU's, of client and server together.\n")
        print("| Feature | Inputs | Usual | Larger | Time grew | |\n" + "| --- " * 6 + "|")
        for name in options.only:
            for usual, larger in zip(*(PARTS[name](setting, s) for s in scales), strict=True):
                short, long = (_cpu_ms(setting, case, budget_s) for case in (usual, larger))
                is_steep = long / short > TOLERANCE * larger.size / usual.size
                print(
                    f"| {name}: {usual.name} | {usual.size:,} and {larger.size:,} {usual.unit} "
                    f"| {short:,.2f} ms | {long:,.2f} ms | {long / short:.1f}× "
                    f"| {'**faster than its input**' * is_steep} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()

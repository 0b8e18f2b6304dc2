"""What it costs to teach a set, and to listen for one. The gestures are synthetic.

python -m benchmarks.speed.teaching
"""

import time
from tempfile import TemporaryDirectory

import numpy as np

from handcue import Bundle, Library, Recording, Source
from handcue.detector.options import DetectorOptions
from handcue.engine import Engine
from handcue.store import records, set_file
from handcue.synthetic import Gesture, Performer, improvise, invent, perform
from handcue.teaching.taught_set import TaughtSet

N_LABELS, N_EXAMPLES = 20, 3


def takes_of(gesture: Gesture, n: int, rng: np.random.Generator) -> list[Recording]:
    takes = [perform([gesture], seed=rng) for _ in range(n)]
    return [Recording.from_rate(Source.canonical(), take.joints, 30) for take in takes]


def set_file_of(n_labels: int, rng: np.random.Generator) -> bytes:
    """With as many examples of each label as the largest set has."""
    n_each = records.MAX_EXAMPLES_PER_SET // records.MAX_LABELS
    examples = [
        records.RawExample(gesture.label, recording)
        for gesture in (invent(rng) for _ in range(n_labels))
        for recording in takes_of(gesture, n_each, rng)
    ]
    return set_file.dump([], examples)


def seconds_per_frame(
    bundle: Bundle, taught: TaughtSet | None, frames: list[object], n_streams: int
) -> float:
    engine, options = Engine(bundle), DetectorOptions()
    streams = [engine.open(Source.canonical(), options, taught=taught) for _ in range(n_streams)]
    began = time.process_time()
    for index in range(len(frames) // n_streams):
        for offset, stream in enumerate(streams):
            engine.put(stream, frames[index + 7 * offset])
        engine.advance()
    return (time.process_time() - began) / len(frames)


def measure(url: str) -> None:
    rng = np.random.default_rng(0)
    *gestures, newest, another = [invent(rng) for _ in range(N_LABELS + 1)]
    with Library(url) as library:
        library.teach_many("a", {one.label: takes_of(one, N_EXAMPLES, rng) for one in gestures})
    with Library(url) as library:
        for title, gesture in (("after a restart", newest), ("and the next", another)):
            takes, began = takes_of(gesture, N_EXAMPLES, rng), time.perf_counter()
            library.teach("a", gesture.label, takes)
            print(f"Teaching label {N_LABELS} {title}: {time.perf_counter() - began:.2f} s")
        library.delete("a", another.label)
        library.include("a", library.bundle.manifest.usual_labels)
    with Library(url) as library:
        began = time.perf_counter()
        taught = library["a"]
        print(f"Loading the set after a restart: {1000 * (time.perf_counter() - began):.0f} ms")

        frames: list[object] = [*improvise(rng, 200, gestures, 30, performer=Performer()).frames()]
        for n_streams in (1, 50):
            runs = [
                [seconds_per_frame(taught.bundle, x, frames, n_streams) for x in (None, taught)]
                for _ in range(7)
            ]
            default, both = np.min(runs, 0)
            print(f"{n_streams} streams, with all of default too: {both / default:.2f}× default")

        text, began = set_file_of(records.MAX_LABELS, rng), time.perf_counter()
        library.import_("largest", text)
        size = f"{records.MAX_EXAMPLES_PER_SET} examples, {len(text) / 2**20:.0f} MiB"
        print(f"Importing {size}: {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        measure(f"sqlite:///{folder}/sets.db")

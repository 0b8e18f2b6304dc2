"""The sets of gestures that a server offers, by name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

from handcue.detector.classify import classify
from handcue.detector.listening import Listening
from handcue.detector.offline import detect
from handcue.errors import InputError
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.hands.synthetic import perform
from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle
from handcue.server.settings import Settings


class Sets:
    def __init__(self, bundles: list[Bundle]) -> None:
        self._bundles = {bundle.name: bundle for bundle in bundles}

    @classmethod
    def load(cls, settings: Settings) -> Self:
        """The shipped bundle and each of `settings.model`, ready to answer at full speed."""
        folders: dict[str, Path] = {}
        for folder in map(Path.resolve, [DEFAULT_BUNDLE, *settings.model]):
            if folders.setdefault(folder.name, folder) != folder:
                raise InputError(
                    "bad_option",
                    f"{folder} and {folders[folder.name]} would both be the set "
                    f"{folder.name!r}. Rename the first folder.",
                )
        bundles = [Bundle.load(folder, settings.eigen) for folder in folders.values()]
        for bundle in bundles:
            _warm(bundle)
        return cls(bundles)

    def __iter__(self) -> Iterator[Bundle]:
        return iter(self._bundles.values())

    def __getitem__(self, name: str) -> Bundle:
        if name not in self._bundles:
            raise InputError(
                "unknown_set", f"No set {name[:80]!r}. There are: {', '.join(self._bundles)}."
            )
        return self._bundles[name]


def _warm(bundle: Bundle) -> None:
    """Compile the kernels now, so that the first client does not wait for them."""
    take = perform(["swipe_left"])
    recording = Recording.from_array(Source.canonical(), take.joints, take.times_ms)
    classify(bundle, recording, Listening())
    if bundle.manifest.stream:
        detect(bundle, recording, Listening())

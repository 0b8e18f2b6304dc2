"""The labels that a set offers, and those of them that a client's options listen for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from handcue.detector.options import DEFAULT_SENSITIVITY, DetectorOptions, check_labels
from handcue.detector.taught import TaughtHead
from handcue.errors import InputError
from handcue.labels import DIRECTIONS
from handcue.runtime.manifest import Manifest


@dataclass(frozen=True)
class Listening:
    labels: Sequence[str] = ()  # as the client is told them
    # What the networks listen for: the `paired` labels give way to the swipes that make them.
    heard: Sequence[str] = ()
    paired: Sequence[str] = ()
    waking: str | None = None
    held: frozenset[str] = frozenset()
    hold_ms: Mapping[str, float] = field(default_factory=dict)  # of the labels that have a hold
    sensitivity: Mapping[str, float] = field(default_factory=dict)  # of each label, heard or paired


@dataclass(frozen=True)
class Vocabulary:
    usual: tuple[str, ...]
    labels: tuple[str, ...]  # with those on request
    every: tuple[str, ...]  # with the rest of the bundle's, which may wake a stream
    paired: tuple[str, ...]
    held: frozenset[str]

    @classmethod
    def of_bundle(cls, manifest: Manifest) -> Self:
        labels, held = manifest.every_label, manifest.stream.held if manifest.stream else ()
        return cls(manifest.usual_labels, labels, labels, manifest.paired, frozenset(held))

    @classmethod
    def of_set(cls, manifest: Manifest, head: TaughtHead | None, include: Sequence[str]) -> Self:
        """A taught label hides the bundle's of the same name."""
        bundle, own = cls.of_bundle(manifest), head.labels if head else ()
        usual = (*own, *include)
        on_request = [label for label in bundle.labels if label not in (*usual, *bundle.usual)]
        return cls(
            usual,
            (*usual, *on_request),
            tuple(dict.fromkeys((*usual, *bundle.labels))),
            tuple(label for label in bundle.paired if label not in own),
            bundle.held - {*own} | {x for at, x in enumerate(own) if head and head.is_held[at]},
        )

    def check(self, options: DetectorOptions) -> None:
        """Raise `InputError` if the `options` name a label that is not here, or misuse one."""
        check_labels((*(options.only or ()), *options.also), self.labels)
        check_labels([options.engage.label] if options.engage else [], self.every)
        for by_label in (options.sensitivity, options.hold_ms):
            check_labels(by_label if isinstance(by_label, dict) else (), self.every)
        for label, hold_ms in options.hold_ms.items() if isinstance(options.hold_ms, dict) else ():
            if hold_ms and label not in self.held:
                held = ", ".join(one for one in self.labels if one in self.held)
                raise InputError(
                    "bad_option",
                    f"`hold_ms`: {label!r} is a movement, so it cannot be held. Leave it out. "
                    f"These can: {held or 'none in this set'}.",
                )

    def listening(self, options: DetectorOptions) -> Listening:
        """A label that is not here, as one that has been deleted since, is left out."""
        waking = options.engage.label if options.engage else None
        named = {*(self.usual if options.only is None else options.only), *options.also}
        labels = [x for x in self.every if x == waking or (x in named and x in self.labels)]
        paired = [label for label in labels if label in self.paired]
        swipes = [x for x in self.every if paired and x in DIRECTIONS and x not in labels]
        heard = [label for label in labels if label not in paired] + swipes
        sensitivity = _by_label(options.sensitivity, labels, DEFAULT_SENSITIVITY)
        sensitivity |= {swipe: max(sensitivity[label] for label in paired) for swipe in swipes}
        holds = _by_label(options.hold_ms or 0, [x for x in labels if x in self.held], 0)
        hold_ms = {label: ms for label, ms in holds.items() if ms}
        return Listening(labels, heard, paired, waking, self.held, hold_ms, sensitivity)


def _by_label(
    given: float | Mapping[str, float], labels: Sequence[str], default: float
) -> dict[str, float]:
    return {x: given.get(x, default) if isinstance(given, Mapping) else given for x in labels}

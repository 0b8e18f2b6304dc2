"""The taught sets of a store, ready to be recognised, and every way to change them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from threading import Lock, RLock
from typing import NamedTuple, Self

from handcue.errors import InputError
from handcue.hands.recording import Recording
from handcue.labels import NONE
from handcue.runtime.bundle import DEFAULT_BUNDLE, Bundle
from handcue.set_fitter import Ids, SetFitter
from handcue.store import set_file
from handcue.store.errors import StoreError
from handcue.store.names import label_name, normalised, set_name
from handcue.store.records import MAX_EXAMPLES_PER_LABEL, Outline, RawExample, check_counts
from handcue.store.store import Store, existing_set, unknown_example, unknown_set
from handcue.teaching.example import Example
from handcue.teaching.refusals import naming_example
from handcue.teaching.report import Report, reports_on
from handcue.teaching.taught_set import TaughtSet, shipped_labels


@dataclass(frozen=True, slots=True)
class TaughtSpan:
    """What was taken for the gesture, in milliseconds on its example's clock."""

    start: float
    end: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Taught(Report):
    """The report on a label that has just been given examples."""

    set: str
    added: tuple[str, ...]  # the new examples' ids
    spans: tuple[TaughtSpan, ...]  # of each of those


class _Built(NamedTuple):
    outline: Outline
    taught: TaughtSet


class Library:
    """Threads may share one, and processes its store. A change is on disk when its call returns.

    `store` is a database URL: by default `HANDCUE_STORE`, or a file in the user's data folder.
    `reserved` names the sets that bundles have taken. `on_change` is called, on any thread, with
    the name of a set whose `cached` form is new. If the store `is_optional`, one that cannot be
    made counts as empty, until it can.
    """

    def __init__(
        self,
        store: str | None = None,
        bundle: Bundle | None = None,
        *,
        reserved: Collection[str] = (),
        on_change: Callable[[str], object] = lambda name: None,
        is_optional: bool = False,
    ) -> None:
        self.bundle = bundle or Bundle.load()
        self._store = Store(store)
        self._fitter = SetFitter(self.bundle, self._store)
        self._reserved = {DEFAULT_BUNDLE.name, *map(normalised, reserved)}
        self._on_change = on_change
        self._revision = -1
        # Replaced whole, so that it may be read without the lock.
        self.outlines: Mapping[str, Outline] = {}
        self._outlines_lock = Lock()
        self._built: dict[str, _Built] = {}
        self._build_locks: dict[str, RLock] = defaultdict(RLock)
        try:
            self.refresh()
        except StoreError:
            if not (is_optional and self._store.is_absent()):
                self.close()
                raise

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getitem__(self, name: str) -> TaughtSet:
        """A set as it is in the store now."""
        self.refresh()
        return self.build(name)

    def teach(self, name: str, label: str, recordings: Sequence[Recording]) -> Taught:
        """Add examples, creating set and label. If one is unusable, none is added."""
        return self.teach_many(name, {label: recordings})[0]

    def teach_many(self, name: str, examples: Mapping[str, Sequence[Recording]]) -> list[Taught]:
        """As `teach`, for several labels at once. The head is fitted only once."""
        name, new = self._writable(name), list[RawExample]()
        if not examples:
            raise InputError("bad_option", "Give the examples of one label or more.")
        for label, some in examples.items():
            if not 0 < len(some) <= MAX_EXAMPLES_PER_LABEL:
                limit = f"Give 1 to {MAX_EXAMPLES_PER_LABEL} examples, not {len(some)}"
                raise InputError("bad_option", f"{limit}, of {label_name(label)!r}.")
            new += [RawExample(label_name(label), recording) for recording in some]
        prepared, added = self._prepared(new), _with({}, new)
        with self._build_locks[name]:
            curriculum, head = self._fitter.fit(name, _with(self._ids(name), new), prepared)
            self._store.add(name, new, head)
            include = self[name].include
        assert curriculum is not None
        answers = []
        for report in reports_on(curriculum, [*added], include):
            ids, is_pose = added[report.label], curriculum.is_pose[report.label]
            spans = (
                TaughtSpan(*prepared[id_].main.span_ms(is_pose).round().tolist()) for id_ in ids
            )
            fields = {field: getattr(report, field) for field in Report.__dataclass_fields__}
            answers.append(Taught(**fields, set=name, added=tuple(ids), spans=tuple(spans)))
        return answers

    def check(self, name: str, label: str) -> tuple[str, str]:
        """Both in their stored spelling. Raises `InputError` if no example could be added."""
        name, label = self._writable(name), label_name(label)
        counts = {own: len(ids) for own, ids in self._ids(name).items()}
        check_counts([*(counts | {label: counts.get(label, 0) + 1}).values()])
        return name, label

    def include(self, name: str, labels: Sequence[str]) -> Outline:
        """Create a set, or change which of the bundle's labels it has beside its own."""
        self._store.include(self._writable(name), shipped_labels(self.bundle, labels))
        return self._rebuilt(name)

    def delete(self, name: str, label: str | None = None, example: str | None = None) -> None:
        """Remove a set, one of its labels, or one of that label's examples."""
        name = self._writable(name)
        if label is None:
            self._store.delete_set(name)
            self.refresh()
            return
        with self._build_locks[name]:
            ids, label = self._ids(name), label_name(label)
            left = [id_ for id_ in ids.get(label, ()) if example not in (None, id_)]
            is_changed = left != ids.get(label, [])
            head = self._fitter.fit(name, {**ids, label: left})[1] if is_changed else None
            if example is None:
                self._store.delete_label(name, label, head)
            else:
                self._store.delete_example(name, label, example, head)
            self._rebuilt(name)

    def export(self, name: str) -> bytes:
        """A set with its examples, as the contents of one file."""
        return set_file.dump(*self._store.contents(self._writable(name)))

    def import_(self, name: str, text: bytes, replace: bool = False) -> Outline:
        """Take in all of an exported set, or none. An existing set is kept, unless to `replace`."""
        name = self._writable(name)
        include, new = set_file.load(text)
        include = shipped_labels(self.bundle, include)
        self.refresh()
        if not replace and (old := self.outlines.get(name)) and (old.examples or old.include):
            raise existing_set(name)
        _, head = self._fitter.fit(name, _with({}, new), self._prepared(new, is_checked=False))
        self._store.put(name, include, new, replace, head)
        return self._rebuilt(name)

    def recording(self, name: str, label: str, example: str) -> Recording:
        """An example as it was taught."""
        self.refresh()
        ids = self.outline(self._writable(name)).examples.get(normalised(label), ())
        for found in self._store.examples([example] if example in ids else []):
            return found.recording
        raise unknown_example(label, example)

    def outline(self, name: str) -> Outline:
        """A set's included labels and its examples' ids, as of the last `refresh`."""
        if outline := self.outlines.get(normalised(name)):
            return outline
        raise unknown_set(name, [*sorted(self._reserved), *self.outlines])

    def labels(self, outline: Outline) -> list[str]:
        """What a set can report: its own labels, then those that it includes."""
        own = [label for label in outline.examples if label != NONE]
        return own + [label for label in self._still_shipped(outline) if label not in own]

    def refresh(self) -> None:
        """Learn what others have changed. If nothing, this reads a single number."""
        if self._store.revision() == self._revision:
            return
        with self._outlines_lock:
            revision = self._store.revision()
            every = self._store.outlines(self.outlines)
            self.outlines = {name: one for name, one in every.items() if name not in self._reserved}
            self._revision = revision
        for name in set(self._built.copy()) - self.outlines.keys():
            self._forget(name)

    def cached(self, name: str) -> TaughtSet | None:
        """A set as it was last built. Never waits."""
        built = self._built.get(normalised(name))
        return built.taught if built else None

    def current(self, name: str) -> TaughtSet | None:
        """A set as of the last `refresh`, if `build` has no work to do on it. Never waits."""
        built = self._built.get(name := normalised(name))
        return built.taught if built and built.outline is self.outlines.get(name) else None

    def outdated(self) -> list[str]:
        """The sets that `build` has work to do on; first, those that were built before."""
        names = [name for name in self.outlines if not self.current(name)]
        return sorted(names, key=lambda name: name not in self._built)

    def build(self, name: str) -> TaughtSet:
        """A set as of the last `refresh`. Its head is fitted only if the store has none."""
        if taught := self.current(name):
            return taught
        name = self.outline(name).name
        with self._build_locks[name]:
            if taught := self.current(name):
                return taught
            outline = self.outline(name)
            head = self._fitter.head_of(outline)
            taught = TaughtSet(self.bundle, {}, self._still_shipped(outline), head)
            self._built[name] = _Built(outline, taught)
        # The set may have been deleted meanwhile.
        self._forget(name)
        self._on_change(name)
        return taught

    def _forget(self, name: str) -> None:
        """Takes no lock, so that a set that is being built holds up nobody else."""
        if name not in self.outlines and self._built.pop(name, None) is not None:
            self._on_change(name)

    def _ids(self, name: str) -> Ids:
        """Of a set's examples, as they are in the store now."""
        self.refresh()
        return outline.examples if (outline := self.outlines.get(name)) else {}

    def _rebuilt(self, name: str) -> Outline:
        self.refresh()
        self.build(name)
        return self.outline(name)

    def _prepared(self, new: Sequence[RawExample], is_checked: bool = True) -> dict[str, Example]:
        prepared = {}
        for index, raw in enumerate(new):
            with naming_example(index):
                prepared[raw.id] = Example.prepare(self.bundle, raw.recording, is_checked)
        return prepared

    def _still_shipped(self, outline: Outline) -> list[str]:
        return [label for label in self.bundle.manifest.every_label if label in outline.include]

    def _writable(self, name: str) -> str:
        if (name := set_name(name)) in self._reserved:
            raise InputError(
                "read_only",
                f"The set {name!r} is a bundle, which is read-only and holds no examples. Use "
                "another name; a taught set can include the labels of default.",
            )
        return name


def _with(ids: Ids, new: Sequence[RawExample]) -> Ids:
    """Raises `InputError` if that makes too many, so that no time is spent on them."""
    every = {label: [*some] for label, some in ids.items()}
    for example in new:
        every.setdefault(example.label, []).append(example.id)
    check_counts([len(some) for some in every.values()])
    return every

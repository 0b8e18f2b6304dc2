"""Gets the head of a stored set: from the store, or else by fitting one."""

import hashlib
import logging
from collections.abc import Mapping
from contextlib import suppress
from threading import Lock

from handcue.detector.taught import TaughtHead
from handcue.errors import InputError
from handcue.runtime.bundle import Bundle
from handcue.store.errors import StoreError
from handcue.store.records import Outline, StoredHead
from handcue.store.store import Store
from handcue.teaching.curriculum import HEAD_VERSION, Curriculum
from handcue.teaching.example import Example

# A set's examples, by label.
Ids = Mapping[str, list[str]]
# The examples of so many sets stay prepared, for whoever is teaching them.
_SETS_KEPT = 4
_log = logging.getLogger("handcue")


class SetFitter:
    def __init__(self, bundle: Bundle, store: Store) -> None:
        self._bundle, self._store = bundle, store
        described = bundle.manifest.model_dump_json(include={"sha256", "teaching"})
        self._model = _digest(f"{HEAD_VERSION} {described}")
        self._kept: dict[str, dict[str, Example]] = {}
        self._lock = Lock()

    def head_of(self, outline: Outline) -> TaughtHead | None:
        """All who use the store get the same one."""
        if not outline.examples:
            return None
        weights = self._store.head(outline.name, self._model, _digest_of(outline.examples))
        if weights is None and (head := self.fit(outline.name, outline.examples)[1]):
            weights = head.weights
            # A store that cannot be written to still serves.
            with suppress(StoreError):
                weights = self._store.keep_head(outline, head)
        return TaughtHead.from_bytes(weights) if weights else None

    def fit(
        self, name: str, ids: Ids, new: Mapping[str, Example] = {}
    ) -> tuple[Curriculum, StoredHead] | tuple[None, None]:
        """On the examples `ids`, each of which is `new` or in the store."""
        every, known = (
            [id_ for some in ids.values() for id_ in some],
            {**self._kept.get(name, {}), **new},
        )
        for raw in self._store.examples([id_ for id_ in every if id_ not in known]):
            try:
                known[raw.id] = Example.prepare(self._bundle, raw.recording, is_checked=False)
            except InputError as error:
                # The model that took it was another. It stays in the store for the next.
                _log.warning("Example %s of the set %r is unused: %s", raw.id, name, error)
        with self._lock:
            self._kept.pop(name, None)
            self._kept[name] = {id_: known[id_] for id_ in every if id_ in known}
            self._kept = dict(list(self._kept.items())[-_SETS_KEPT:])
        by_label = {label: [known[id_] for id_ in ids[label] if id_ in known] for label in ids}
        if not any(by_label.values()):
            return None, None
        curriculum = Curriculum(self._bundle, {x: some for x, some in by_label.items() if some})
        return curriculum, StoredHead(self._model, _digest_of(ids), curriculum.head().to_bytes())


def _digest_of(ids: Ids) -> str:
    return _digest(repr(sorted((id_, label) for label, some in ids.items() for id_ in some)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()

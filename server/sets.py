"""The sets of gestures that a server offers, by name: its bundles, and what has been taught."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from time import monotonic
from typing import NamedTuple, Self
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from fastapi.concurrency import run_in_threadpool

from handcue.detector.vocabulary import Vocabulary
from handcue.errors import InputError
from handcue.library import Library
from handcue.runtime.bundle import DEFAULT_BUNDLE, MANIFEST_FILE, Bundle
from handcue.server.messages import BundleInfo, TaughtSetInfo
from handcue.server.observability.logs import log
from handcue.server.settings import Settings
from handcue.store.errors import StoreError
from handcue.store.records import Outline
from handcue.teaching.taught_set import TaughtSet, vocabulary_of
from handcue.warming import warm

POLL_S = 0.4
# A poll that has gone unanswered for this long means that the store is away.
_SILENCE_S = 1.0
_BUILDS_AT_ONCE = 4


class GestureSet(NamedTuple):
    """A bundle's own labels, or else a set that was taught with it."""

    bundle: Bundle
    taught: TaughtSet | None = None

    @property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.bundle, self.taught)


class Sets:
    def __init__(self, bundles: list[Bundle], teacher: Bundle, store: str | None) -> None:
        """Taught sets run on `teacher`, which is one of `bundles`."""
        self._bundles = {bundle.name: bundle for bundle in bundles}
        self._loop: asyncio.AbstractEventLoop | None = None
        # Called on the event loop with the name of each taught set that changes or goes.
        self.followers: set[Callable[[str], None]] = set()
        self.library = Library(
            store,
            teacher,
            reserved=self._bundles,
            on_change=self._changed,
            # Where nothing can be written, whoever named no store still gets recognition.
            is_optional=store is None,
        )
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._builders = CapacityLimiter(_BUILDS_AT_ONCE)
        self.deleted = TaughtSet(teacher, {})
        self._is_store_optional, self._manifests = store is None, dict[Path, bytes]()
        self._has_failed = False
        self._asked_at: float | None = None

    @classmethod
    def load(cls, settings: Settings) -> Self:
        """The shipped bundle, each of `settings.model` and the store."""
        folders: dict[str, Path] = {}
        teaching = (settings.teach_with or DEFAULT_BUNDLE).resolve()
        for folder in map(Path.resolve, [DEFAULT_BUNDLE, *settings.model, teaching]):
            if folders.setdefault(folder.name, folder) != folder:
                raise InputError(
                    "bad_option",
                    f"{folder} and {folders[folder.name]} would both be the set "
                    f"{folder.name!r}. Rename the first folder.",
                )
        bundles = [Bundle.load(folder, settings.eigen) for folder in folders.values()]
        sets = cls(bundles, bundles[[*folders].index(teaching.name)], settings.store)
        files = (folder / MANIFEST_FILE for folder in folders.values())
        sets._manifests = {file: file.read_bytes() for file in files}
        return sets

    def can_be_loaded_again(self) -> bool:
        """Whether a process that started now would have the same sets."""
        if self._is_store_away and (self.library.outlines or not self._is_store_optional):
            return False
        with suppress(OSError):
            return all(file.read_bytes() == text for file, text in self._manifests.items())
        return False

    def warm(self) -> None:
        warm([*self._bundles.values()], self.library.bundle)

    @property
    def _is_store_away(self) -> bool:
        asked_at = self._asked_at
        return self._has_failed or bool(asked_at and monotonic() - asked_at > _SILENCE_S)

    async def prepare(self, name: str) -> GestureSet:
        """A set as it is in the store. This brings `latest(name)` up to date.

        Asks the store each time, so that what one worker has acknowledged is in use in all.
        """
        if name in self._bundles:
            return self.latest(name)
        if not await run_in_threadpool(self._refresh) and self.library.cached(name):
            return self.latest(name)
        name = self.library.outline(name).name
        # Those who want a set that is being built wait here, where they hold no thread.
        async with self._turns.setdefault(name, asyncio.Lock()):
            taught = self.library.current(name) or await to_thread.run_sync(
                self.library.build, name, limiter=self._builders
            )
        return GestureSet(self.library.bundle, taught)

    def latest(self, name: str) -> GestureSet:
        """Never waits. A taught set that is gone is `deleted`, which has no labels."""
        if name in self._bundles:
            return GestureSet(self._bundles[name])
        return GestureSet(self.library.bundle, self.library.cached(name) or self.deleted)

    def infos(self) -> list[BundleInfo | TaughtSetInfo]:
        self._refresh()
        taught = map(self.info_on, self.library.outlines.values())
        return [*map(self.info, self._bundles), *taught]

    def info(self, name: str) -> BundleInfo | TaughtSetInfo:
        if bundle := self._bundles.get(name):
            manifest = bundle.manifest
            return BundleInfo(
                name=name,
                labels=[*manifest.usual_labels],
                on_request=[*manifest.on_request, *manifest.paired],
                streams=bool(manifest.stream),
            )
        self._refresh()
        return self.info_on(self.library.outline(name))

    def info_on(self, outline: Outline) -> TaughtSetInfo:
        return TaughtSetInfo(
            name=outline.name,
            labels=self.library.labels(outline),
            streams=True,
            include=[*outline.include],
            examples=outline.examples,
        )

    @asynccontextmanager
    async def following_the_store(self) -> AsyncIterator[None]:
        """For the application's lifespan."""
        self._loop, stopping = asyncio.get_running_loop(), Event()
        Thread(target=self._watch, args=(stopping,), name="store", daemon=True).start()
        try:
            yield
        finally:
            stopping.set()
            self._loop = None
            self.library.close()

    def _refresh(self) -> bool:
        """Whether the store answered. While it is away only the poll waits for it."""
        if self._is_store_away:
            return False
        with suppress(StoreError):
            self.library.refresh()
            return True
        return False

    def _watch(self, stopping: Event) -> None:
        is_behind = True
        while not stopping.wait(0 if is_behind else POLL_S):
            try:
                is_behind = self._catch_up()
            except StoreError as error:
                if not self._has_failed:
                    log.warning("%s Recognition goes on with the sets as they were.", error)
                is_behind, self._has_failed = False, True
            except Exception:
                log.exception("A taught set could not be loaded.")
                is_behind = False

    def _catch_up(self) -> bool:
        """Builds one set, so that a change is never kept waiting by a long first load."""
        self._asked_at = monotonic()
        self.library.refresh()
        if self._has_failed:
            log.info("The store is back.")
        self._asked_at, self._has_failed = None, False
        outdated = self.library.outdated()
        for name in outdated[:1]:
            self.library.build(name)
        return len(outdated) > 1

    def _changed(self, name: str) -> None:
        if loop := self._loop:
            loop.call_soon_threadsafe(self._tell_followers, name)

    def _tell_followers(self, name: str) -> None:
        for follower in list(self.followers):
            follower(name)

"""Reads and changes the taught sets.

Every change is one transaction that begins by advancing the clock. Its row lock puts writers in
a queue, so that limits are checked against what is really there, and one number tells a reader
whether anything has changed. Every read is one statement, so it sees whole changes only.
"""

import secrets
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from handcue.errors import InputError
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.store import records
from handcue.store.database import PATIENCE_S, Database
from handcue.store.records import Outline, RawExample, StoredHead
from handcue.store.tables import clock, examples, heads, sets

_MOST_NAMED = 20
_LONGEST_STRIDE = 2**20
_SOURCE_FIELDS = set(Source.model_fields)


class Store:
    """Safe across threads and processes. Names must have passed `handcue.store.names`."""

    def __init__(self, url: str | None = None) -> None:
        self._database = Database(url)

    def close(self) -> None:
        self._database.close()

    def is_absent(self) -> bool:
        return self._database.is_absent()

    def revision(self) -> int:
        """Rises with every change."""
        return self._rows(sa.select(clock.c.revision))[0].revision

    def outlines(self, known: Mapping[str, Outline] = {}) -> dict[str, Outline]:
        """Every set by name. Those of `known` that have not changed are not read again."""
        unchanged = {outline.revision: outline for outline in known.values()}
        is_news = sets.c.revision.not_in(unchanged)
        joined = sets.outerjoin(examples, (examples.c.set_name == sets.c.name) & is_news)
        query = sa.select(sets, examples.c.label, examples.c.id).select_from(joined)
        found: dict[str, Outline] = {}
        for name, revision, include, label, id_ in self._rows(query.order_by(examples.c.serial)):
            if name not in found:
                found[name] = unchanged.get(revision) or Outline(name, revision, tuple(include), {})
            if id_:
                found[name].examples.setdefault(label, []).append(id_)
        if any(outline.name != name for name, outline in found.items()):
            return self.outlines()  # It is another store.
        return dict(sorted(found.items()))

    def examples(self, ids: Collection[str]) -> list[RawExample]:
        """Those of `ids` that still exist, oldest first."""
        query = sa.select(examples).where(examples.c.id.in_(ids)).order_by(examples.c.serial)
        return [_example(row) for row in self._rows(query)] if ids else []

    def contents(self, name: str) -> tuple[tuple[str, ...], list[RawExample]]:
        """A set's included labels and all its examples."""
        query = sa.select(sets.c.include, examples).select_from(sets.outerjoin(examples))
        rows = self._rows(query.where(sets.c.name == name).order_by(examples.c.serial))
        if not rows:
            raise unknown_set(name)
        return tuple(rows[0].include), [_example(row) for row in rows if row.id]

    def head(self, name: str, model: str, fitted_on: str) -> bytes | None:
        query = sa.select(heads.c.weights).where(_head_of(name, model))
        rows = self._rows(query.where(heads.c.examples == fitted_on))
        return rows[0].weights if rows else None

    def keep_head(self, outline: Outline, head: StoredHead) -> bytes:
        """Gives the weights to use: if another has kept its own meanwhile, those. No change."""
        with self._database.transaction() as connection:
            is_same = (sets.c.name == outline.name) & (sets.c.revision == outline.revision)
            # Locks the set's row, if it is still as it was.
            stamp = sets.update().where(is_same).values(revision=outline.revision)
            if connection.execute(stamp).rowcount:
                is_kept = _head_of(outline.name, head.model) & (heads.c.examples == head.examples)
                if kept := connection.scalar(sa.select(heads.c.weights).where(is_kept)):
                    return kept
                _put_head(connection, outline.name, head)
        return head.weights

    def add(self, name: str, new: Sequence[RawExample], head: StoredHead | None = None) -> None:
        """Add examples, creating the set. Here and below, `head` is for the set as it will be."""
        with self._changing(name, create=True, head=head) as connection:
            _insert(connection, name, new)

    def include(self, name: str, labels: Sequence[str]) -> None:
        """Say which shipped labels a set has, creating it."""
        with self._changing(name, create=True) as connection:
            connection.execute(sets.update().where(sets.c.name == name).values(include=[*labels]))

    def put(
        self,
        name: str,
        include: Sequence[str],
        new: Sequence[RawExample],
        replace: bool = False,
        head: StoredHead | None = None,
    ) -> None:
        """Write a whole set. One that holds anything is refused, unless to `replace` it."""
        with self._changing(name, create=True, head=head) as connection:
            n_removed = connection.execute(_deletion(name)).rowcount
            included = connection.scalar(sa.select(sets.c.include).where(sets.c.name == name))
            if (n_removed or included) and not replace:
                raise existing_set(name)
            connection.execute(sets.update().where(sets.c.name == name).values(include=[*include]))
            _insert(connection, name, new)

    def delete_set(self, name: str) -> None:
        with self._changing(name) as connection:
            connection.execute(_deletion(name))
            connection.execute(heads.delete().where(heads.c.set_name == name))
            connection.execute(sets.delete().where(sets.c.name == name))

    def delete_label(self, name: str, label: str, head: StoredHead | None = None) -> None:
        """Remove a label, be it taught or included."""
        with self._changing(name, head=head) as connection:
            is_this_set = sets.c.name == name
            included = connection.scalars(sa.select(sets.c.include).where(is_this_set)).one()
            n_removed = connection.execute(_deletion(name, examples.c.label == label)).rowcount
            if not n_removed and label not in included:
                raise InputError("unknown_gesture", f"The set {name!r} has no label {label!r}.")
            kept = [other for other in included if other != label]
            connection.execute(sets.update().where(is_this_set).values(include=kept))

    def delete_example(
        self, name: str, label: str, id_: str, head: StoredHead | None = None
    ) -> None:
        """A label goes with its last example."""
        with self._changing(name, head=head) as connection:
            deletion = _deletion(name, examples.c.label == label, examples.c.id == id_)
            if not (id_.isalnum() and connection.execute(deletion).rowcount):
                raise unknown_example(label, id_)

    def _rows(self, query: sa.Executable) -> Sequence[Any]:
        with self._database.transaction() as connection:
            return connection.execute(query).all()

    @contextmanager
    def _changing(
        self, name: str, create: bool = False, head: StoredHead | None = None
    ) -> Iterator[sa.Connection]:
        with self._database.transaction() as connection:
            if not self._database.is_sqlite:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{PATIENCE_S}s'")
            # Uneven, so that a restored or a new store does not repeat a number that a reader has.
            stride = 1 + secrets.randbelow(_LONGEST_STRIDE)
            connection.execute(clock.update().values(revision=clock.c.revision + stride))
            self._database.check_format(connection)
            now = sa.select(clock.c.revision).scalar_subquery()
            stamp = sets.update().where(sets.c.name == name).values(revision=now)
            if not connection.execute(stamp).rowcount:
                if not create:
                    raise unknown_set(name)
                connection.execute(sets.insert().values(name=name, revision=now, include=[]))
                n_sets = connection.scalars(sa.select(sa.func.count()).select_from(sets)).one()
                records.check_limit(n_sets, records.MAX_SETS, "sets in a store")
            yield connection
            if head:
                _put_head(connection, name, head)
            # A head holds outlines of its examples, which go when they do.
            is_stale = heads.c.examples != head.examples if head else sa.false()
            is_empty = ~sa.exists().where(examples.c.set_name == name)
            connection.execute(heads.delete().where(heads.c.set_name == name, is_stale | is_empty))


def existing_set(name: str) -> InputError:
    advice = "Import under another name, or replace it: --replace, or `replace=true`."
    return InputError("set_exists", f"The set {name!r} exists. {advice}")


def unknown_example(label: str, id_: str) -> InputError:
    return InputError("unknown_example", f"The label {label!r} has no example {id_[:40]!r}.")


def unknown_set(name: str, known: Sequence[str] = ()) -> InputError:
    others = ", ".join([*known[:_MOST_NAMED], *["…"] * (len(known) > _MOST_NAMED)])
    hint = f" There are: {others}." if known else ""
    return InputError("unknown_set", f"No set {name[:80]!r}.{hint}")


def _deletion(name: str, *conditions: sa.ColumnElement[bool]) -> sa.Delete:
    return examples.delete().where(examples.c.set_name == name, *conditions)


def _example(row: Any) -> RawExample:
    return RawExample(row.label, Recording(Source(**row.source), row.packed, row.n_frames), row.id)


def _insert(connection: sa.Connection, name: str, new: Sequence[RawExample]) -> None:
    if not new:
        return
    rows = [
        {
            "id": example.id,
            "set_name": name,
            "label": example.label,
            "source": example.recording.source.model_dump(include=_SOURCE_FIELDS),
            "n_frames": example.recording.n_frames,
            "packed": example.recording.packed,
        }
        for example in new
    ]
    connection.execute(examples.insert(), rows)
    totals = sa.select(sa.func.count(), sa.func.sum(sa.func.length(examples.c.packed)))
    by_label = totals.where(examples.c.set_name == name).group_by(examples.c.label)
    counts, sizes = zip(*connection.execute(by_label), strict=True)
    records.check_counts(counts)
    records.check_limit(sum(sizes), records.MAX_SET_BYTES, "bytes of frames in a set")


def _head_of(name: str, model: str) -> sa.ColumnElement[bool]:
    return (heads.c.set_name == name) & (heads.c.model == model)


def _put_head(connection: sa.Connection, name: str, head: StoredHead) -> None:
    connection.execute(heads.delete().where(_head_of(name, head.model)))
    connection.execute(heads.insert().values(set_name=name, **vars(head)))

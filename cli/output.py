"""What the commands print. Labels and paths are shown as they are, never read as markup."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from handcue.detector.events import Event

# Wider than any table: a terminal may wrap a row, but no figure is cut short.
_WIDTH = 10_000


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], n_left: int = 1) -> None:
    """The first `n_left` columns are aligned left, and the rest, being numbers, right."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index < n_left else "right")
    for row in rows:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False, width=_WIDTH).print(table)


def seconds(t_ms: float, origin_ms: float) -> str:
    return f"{(t_ms - origin_ms) / 1000:.2f}"


def print_events(events: Iterable["Event"], origin_ms: float, as_json: bool) -> None:
    n_gestures = 0
    for event in events:
        n_gestures += event.type == "gesture"
        if as_json:
            print_json(asdict(event))
        elif event.type == "error":
            typer.echo(f"Warning: {event.message}", err=True)
        elif line := _described(event, origin_ms):
            typer.echo(f"{seconds(event.t, origin_ms):>7} s  {line}")
    typer.echo(f"Gestures: {n_gestures}.", err=True)


def _described(event: "Event", origin_ms: float) -> str | None:
    if event.type == "gesture":
        details = f"{event.side} hand, confidence {event.confidence:.2f}"
        return f"{typer.style(event.label, bold=True)} ({details})"
    if event.type == "gesture_end":
        span = f"{seconds(event.start, origin_ms)} to {seconds(event.end, origin_ms)} s"
        return typer.style(f"  ended: {span}", dim=True)
    if event.type == "engaged":
        return f"awake, to the {event.side} hand"
    return f"asleep ({event.reason})" if event.type == "disengaged" else None

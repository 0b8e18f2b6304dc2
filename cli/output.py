"""What the commands print. Labels and paths are shown as they are, never read as markup."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import typer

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

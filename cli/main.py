"""The `handcue` command. Each command imports what it needs when it runs, so help is quick."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from handcue.cli import evaluating, recognising, serving, teaching, training, watching
from handcue.errors import HandcueError

_EXTRA_WITH = {
    **dict.fromkeys(("torch", "geoopt", "onnxscript", "sklearn"), "train"),
    **dict.fromkeys(("cv2", "mediapipe"), "camera"),
    "matplotlib": "plots",
}

app = typer.Typer(
    help="Real-time hand gesture recognition: stream joints in, get gesture events out.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Report what the user can mend in one line. Anything else is a bug, and keeps its trace."""

    @wraps(command)
    def run(**options: Any) -> None:
        try:
            return command(**options)
        except BrokenPipeError:
            raise  # The reader has left, as `head` does; typer exits quietly.
        except (HandcueError, OSError) as error:
            reason = str(error)
        except ModuleNotFoundError as error:
            package = (error.name or "").partition(".")[0]
            if package not in _EXTRA_WITH:
                raise
            reason = (
                f"This needs {package}. In handcue's source folder, "
                f"run: pip install '.[{_EXTRA_WITH[package]}]'"
            )
        typer.echo(f"Error: {' '.join(reason.splitlines())}", err=True)
        raise typer.Exit(1)

    return run


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        typer.echo(f"handcue {version('handcue')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


_COMMANDS: dict[str, Callable[..., None]] = {
    "serve": serving.serve,
    "watch": watching.watch,
    "demo": serving.demo,
    "replay": serving.replay,
    "classify": recognising.classify,
    "detect": recognising.detect,
    "teach": teaching.teach,
    "train": training.train,
    "export": training.export,
    "eval": evaluating.evaluate,
}
for _name, _command in _COMMANDS.items():
    app.command(_name)(_with_plain_errors(_command))

_SET_COMMANDS: dict[str, Callable[..., None]] = {
    "list": teaching.list_sets,
    "include": teaching.include,
    "export": teaching.export,
    "import": teaching.import_,
    "delete": teaching.delete,
}
_sets = typer.Typer(help="Manage the taught sets.", no_args_is_help=True, rich_markup_mode=None)
for _name, _command in _SET_COMMANDS.items():
    _sets.command(_name)(_with_plain_errors(_command))
app.add_typer(_sets, name="sets")

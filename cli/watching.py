"""`handcue watch`: from a camera or a video straight to events."""

import asyncio
import json
import signal
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event as Flag
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

from handcue.cli import options
from handcue.cli.output import print_events
from handcue.cli.recognising import bundle_and_set
from handcue.errors import InputError, validated

if TYPE_CHECKING:
    from handcue.camera import Camera
    from handcue.camera.window import Window
    from handcue.detector.events import Event
    from handcue.recognizer import Recognizer

Frames = Iterator[dict[str, Any]]


@options.with_listening
def watch(
    source: Annotated[
        str, typer.Argument(metavar="[SOURCE]", help="A camera's number, or a video file.")
    ] = "0",
    mirrored: Annotated[
        bool, typer.Option("--mirrored/--no-mirrored", help="The picture is a mirror image.")
    ] = False,
    *,
    listening: options.Listening,
    updates: options.Updates = False,
    gestures: options.Gestures = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the joints, in a new recording.")
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Show the picture in a window.")] = False,
    url: Annotated[str | None, typer.Option(help="Recognise on this server, not here.")] = None,
    key: options.Key = None,
    hand_model: options.HandModel = None,
    model: options.Model = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Track hands in a camera or a video, and print the gestures. Ctrl-C ends it."""
    from handcue.camera import Camera
    from handcue.camera.window import Window
    from handcue.cli.client import Endpoint, converse, option_fields
    from handcue.detector.options import DetectorOptions
    from handcue.recognizer import Recognizer
    from handcue.selection import Selection
    from handcue.teaching.taught_set import listened_for
    from handcue.warming import warm, without_waiting

    given = {**listening, "updates": updates} | ({"gestures": gestures} if gestures else {})
    selection = validated(Selection, given)
    if url and (model or store):
        raise InputError("bad_option", "With --url, the server has the model and the store.")
    if save and save.exists():
        raise InputError("exists", f"{save} exists. Give --save a new file.")
    if not url:
        bundle, taught = bundle_and_set(model, gestures, store)
        listened_for(bundle, selection, taught)
    window = Window(mirrored) if show else None
    with ExitStack() as stack:
        camera = stack.enter_context(
            Camera(int(source) if source.isdecimal() else source, mirrored)
        )
        start = option_fields(camera.source, selection)
        frames = _frames(camera, window, stack.enter_context(_interruptible()))
        if save:
            frames = _saved(frames, start, stack.enter_context(save.open("x", buffering=1)))
        if url:
            events = converse(Endpoint(url, key=key), start, _messages(frames))
        else:
            own = selection.model_dump(include={*DetectorOptions.model_fields})
            recognizer = Recognizer(
                **camera.source.model_dump(), **own, model=bundle, taught=taught
            )
            if camera.is_live:
                # Otherwise the first frames would load the kernels, and leave the camera unread.
                without_waiting(lambda: warm([bundle], bundle if taught else None))
            events = _recognised(recognizer, frames)
        print_events(_captioned(events, window), 0, as_json)


@contextmanager
def _interruptible() -> Iterator[Flag]:
    """Ctrl-C sets the flag, so that the gesture under way ends and the recording is whole."""
    interrupted = Flag()

    def interrupt(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, usual)

    usual = signal.signal(signal.SIGINT, interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)


def _frames(camera: "Camera", window: "Window | None", interrupted: Flag) -> Frames:
    if camera.is_live:
        typer.echo("Watching. Ctrl-C ends it.", err=True)
    began = time.perf_counter()
    for frame in camera:
        yield frame
        early_ms = 0 if camera.is_live else frame["t"] - 1000 * (time.perf_counter() - began)
        is_closed = window and not window.show(camera.picture, frame["hands"], early_ms)
        if is_closed or interrupted.is_set():
            return


def _saved(frames: Frames, start: dict[str, Any], file: TextIO) -> Frames:
    print(json.dumps({"type": "start"} | start), file=file)
    for frame in frames:
        print(json.dumps(frame), file=file)
        yield frame


def _recognised(recognizer: "Recognizer", frames: Frames) -> Iterator["Event"]:
    for frame in frames:
        yield from recognizer.push(frame)
    yield from recognizer.end()


async def _messages(frames: Frames) -> AsyncIterator[str]:
    """On the event loop's own thread, which a window needs."""
    for frame in frames:
        yield json.dumps(frame)
        # Long enough for this frame's events to come before the next picture holds the loop.
        await asyncio.sleep(0.002)


def _captioned(events: Iterable["Event"], window: "Window | None") -> Iterator["Event"]:
    for event in events:
        if window and event.type in ("gesture", "engaged", "disengaged"):
            window.caption = getattr(event, "label", event.type)
        yield event

"""The commands that run a server or stream to one."""

import gc
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from handcue.cli import options
from handcue.cli.output import print_events
from handcue.errors import InputError, validated

DEFAULT_URL = "http://127.0.0.1:8000"
DEMO_SCRIPT = ("swipe_left", "swipe_right", "circle", "draw_v", "two", "ok", "wave")


def serve(
    host: Annotated[str | None, typer.Option(help="Address to bind. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Port to bind. Default: 8000.")] = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Also serve this bundle, named after its folder."),
    ] = None,
    teach_with: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Serve this bundle too, and run taught sets on it."),
    ] = None,
    eigen: Annotated[
        str | None, typer.Option(metavar="ROUTE", help="auto (the default), kernel, onnx or torch.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Server processes. Default: 1.")] = None,
    store: options.Store = None,
    tracker_assets: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Serve the page's hand tracker from here, not a CDN."),
    ] = None,
    api_key: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="The key that clients need. Beyond loopback, one is made."
        ),
    ] = None,
    recognition_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="A second key, which only recognises and lists sets."),
    ] = None,
    no_auth: Annotated[
        bool, typer.Option("--no-auth", help="Ask for no key: a gateway in front does that.")
    ] = False,
    allow_origin: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Let this site's pages call. Repeat it for more."),
    ] = None,
    max_streams: Annotated[
        int | None, typer.Option(help="Streams that a worker takes. Default: 600.")
    ] = None,
    start_timeout: Annotated[
        float | None, typer.Option(help="Seconds that a socket has to send start. Default: 10.")
    ] = None,
    idle_timeout: Annotated[
        float | None, typer.Option(help="Seconds that a stream may be silent. Default: 300.")
    ] = None,
    log_format: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="text (the default) or json.")
    ] = None,
) -> None:
    """Serve the WebSocket, the REST API and the webcam page.

    Each option also has a variable: HANDCUE_PORT for --port, and so on.
    """
    # Collecting garbage among all that is imported would take a fifth of the time to start.
    gc.disable()
    from handcue.server import run
    from handcue.server.settings import Settings

    gc.freeze()
    gc.enable()
    given = {
        "host": host,
        "port": port,
        "model": model or None,
        "teach_with": teach_with,
        "eigen": eigen,
        "workers": workers,
        "store": store,
        "tracker_assets": tracker_assets,
        "api_key": api_key,
        "recognition_key": recognition_key,
        "no_auth": no_auth or None,
        "allow_origin": allow_origin or None,
        "max_streams": max_streams,
        "start_timeout": start_timeout,
        "idle_timeout": idle_timeout,
        "log_format": log_format,
    }
    run.serve(validated(Settings, {name: v for name, v in given.items() if v is not None}))


def demo(
    fast: options.Fast = False, model: options.Model = None, as_json: options.Json = False
) -> None:
    """Stream a synthetic hand to a new server; needs no sensor."""
    from handcue.cli.client import own_server, stream_events
    from handcue.detector.options import DetectorOptions
    from handcue.hands.layouts import Source
    from handcue.hands.recording import Recording
    from handcue.synthetic import perform

    recording = Recording.from_frames(Source.canonical(), perform(DEMO_SCRIPT).frames())
    typer.echo(f"A synthetic hand will make: {', '.join(DEMO_SCRIPT)}.", err=True)
    with own_server(model) as endpoint:
        print_events(stream_events(endpoint, recording, DetectorOptions(), not fast), 0, as_json)


@options.with_listening
def replay(
    file: options.File,
    url: Annotated[str | None, typer.Option(help=f"The server. Default: {DEFAULT_URL}.")] = None,
    key: options.Key = None,
    gestures: Annotated[
        str | None, typer.Option(metavar="SET", help="The server's set to listen for.")
    ] = None,
    fast: options.Fast = False,
    layout: options.Layout = None,
    mirrored: options.Mirrored = None,
    image_size: options.ImageSize = None,
    fps: options.Fps = None,
    hand_model: options.HandModel = None,
    *,
    listening: options.Listening,
    updates: options.Updates = False,
    model: options.Model = None,
    as_json: options.Json = False,
) -> None:
    """Stream a recording to a server, and print the events.

    The server is the one that `handcue serve` runs, or with --model, a new one for that bundle.
    """
    from handcue.cli.client import Endpoint, own_server, replayed
    from handcue.recordings.reader import read_recording
    from handcue.selection import passages

    if model and (url or gestures):
        raise InputError("bad_option", "--model starts its own server; drop --url and --gestures.")
    recording = read_recording(file, options.source_fields(layout, mirrored, image_size), fps)
    given = {**listening} | ({"updates": True} if updates else {})
    running = Endpoint(url or DEFAULT_URL, key=key)
    with own_server(model) if model else nullcontext(running) as endpoint:
        if model or gestures:
            given["gestures"] = gestures or endpoint.gestures
        events = replayed(endpoint, recording, passages(recording, given), not fast)
        print_events(events, next(recording.frames())["t"], as_json)

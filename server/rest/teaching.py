"""The REST calls that change taught sets, and read their examples."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from typing import Annotated, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Path, Request, Response
from pydantic_core import to_json
from starlette.convertors import PathConvertor, register_url_convertor

from handcue.errors import InputError, validated
from handcue.library import Taught
from handcue.server.messages import HandTrack, SetBody, TaughtSetInfo
from handcue.server.rest.openapi import FAULTS, TAKES_EXAMPLES, TAKES_SET, TAKES_SET_FILE
from handcue.server.rest.parsing import examples_in, fields_of, parsed
from handcue.server.rest.upload import file_in, upload_in
from handcue.server.sets import Sets
from handcue.teaching.example import Example, teachable

Answer = TypeVar("Answer")
Name = Annotated[str, Path(examples=["mine"])]
Label = Annotated[str, Path(examples=["flick"])]

# Few, so that they leave the event loop its share; and apart, so that recognition never queues
# behind calls that wait for the database.
_THREADS = 2
_LABEL = "/{name}/gestures/{label:text}"
_EXAMPLE = _LABEL + "/examples/{id}"


class _Text(PathConvertor):
    """Any text at all, so that a bad label is refused with its reason and never cut short."""

    regex = r"[\s\S]*"


register_url_convertor("text", _Text())


def teaching_router(sets: Sets) -> APIRouter:
    router = APIRouter(prefix="/v1/sets", responses=FAULTS, tags=["teaching"])
    library, threads = sets.library, ThreadPoolExecutor(_THREADS, "teaching")

    async def off_the_loop(work: Callable[[], Answer]) -> Answer:
        return await asyncio.get_running_loop().run_in_executor(threads, work)

    async def change(name: str, work: Callable[[], Answer]) -> Answer:
        """A change builds its set, so it first waits for any build of that set, in no thread."""
        with suppress(InputError):
            await sets.prepare(name)
        return await off_the_loop(work)

    @router.post(_LABEL, openapi_extra=TAKES_EXAMPLES)
    async def teach(name: Name, label: Label, request: Request) -> Taught:
        """Add examples, creating set and label. The label `none` teaches movement to ignore."""
        text = await request.body()
        upload = await upload_in(request, text)
        examples = await parsed(examples_in, upload or text)
        return await change(name, lambda: library.teach(name, label, examples))

    @router.put("/{name}", openapi_extra=TAKES_SET)
    async def put_set(name: Name, request: Request) -> TaughtSetInfo:
        """Create a set, or change which labels of `default` it has beside its own."""
        text = await request.body() or b"{}"

        def work() -> TaughtSetInfo:
            body = validated(SetBody, fields_of(text, "`include`"))
            return sets.info_on(library.include(name, body.include))

        return await change(name, work)

    @router.get("/{name}/export")
    async def export_set(name: Name) -> Response:
        """The set with its examples, as one file."""
        contents = await off_the_loop(lambda: library.export(name))
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}.handcue.json"
        headers = {"Content-Disposition": disposition}
        return Response(contents, headers=headers, media_type="application/json")

    @router.post("/{name}/import", openapi_extra=TAKES_SET_FILE)
    async def import_set(name: Name, request: Request, replace: bool = False) -> TaughtSetInfo:
        """Make a set from an exported file. One that exists is kept, unless `replace` is true."""
        text = await file_in(request, await request.body())
        return await off_the_loop(lambda: sets.info_on(library.import_(name, text, replace)))

    @router.get(_EXAMPLE)
    async def show_example(name: Name, label: Label, id: str) -> Response:
        """An example's source fields and `frames`: a body for `/v1/classify`, or a file."""

        def work() -> bytes:
            recording = library.recording(name, label, id)
            source = recording.source.model_dump(exclude_none=True)
            return to_json(source | {"frames": list(recording.frames())})

        return Response(await off_the_loop(work), media_type="application/json")

    @router.get(_EXAMPLE + "/track")
    async def show_track(name: Name, label: Label, id: str) -> HandTrack:
        """The hand that makes an example's gesture, and where the gesture was found."""

        def work() -> HandTrack:
            recording = library.recording(name, label, id)
            example = Example.prepare(library.bundle, recording, is_checked=False)
            first, last, _ = example.main.span(example.is_pose)
            fps, joints = teachable(library.bundle)[1].rate_hz, example.main.track.joints.tolist()
            return HandTrack(fps=fps, first=first, last=last, joints=joints)

        return await off_the_loop(work)

    @router.delete(_EXAMPLE, status_code=HTTPStatus.NO_CONTENT)
    async def delete_example(name: Name, label: Label, id: str) -> None:
        """Remove an example. A label goes with its last one."""
        await change(name, lambda: library.delete(name, label, id))

    @router.delete(_LABEL, status_code=HTTPStatus.NO_CONTENT)
    async def delete_label(name: Name, label: Label) -> None:
        """Remove a label, taught or included."""
        await change(name, lambda: library.delete(name, label))

    @router.delete("/{name}", status_code=HTTPStatus.NO_CONTENT)
    async def delete_set(name: Name) -> None:
        """Remove a set with all its examples."""
        await off_the_loop(lambda: library.delete(name))

    return router

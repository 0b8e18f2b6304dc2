"""What clients send and get, apart from events, which are the detector's own."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, SkipValidation, field_validator

from handcue.detector.events import Detection
from handcue.errors import InputError
from handcue.hands.frames import MAX_HANDS
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording
from handcue.selection import Selection
from handcue.store.records import MAX_EXAMPLES_PER_LABEL
from handcue.teaching.refusals import naming_example

Joints = list[tuple[float | None, float | None, float | None]]
_RATE = "The rate of a plain array, or of frames whose `t` is no clock in milliseconds."


class OfflineSelection(Selection):
    updates: Literal[False] = Field(False, description="Only streams have updates.")

    @field_validator("updates", mode="before")
    @classmethod
    def _no_updates(cls, updates: Any) -> Any:
        if updates:
            raise ValueError("only a stream has them. Leave it out, or use /v1/stream")
        return updates


class Start(Selection, Source):
    type: Literal["start"]
    trace: bool = False


class Configure(Selection):
    """Fields that are left out keep their values."""

    type: Literal["configure"]


class Ready(BaseModel):
    type: Literal["ready"] = "ready"
    labels: list[str]


class Changed(Ready):
    """A `ready` that answers no message."""

    cause: Literal["set_changed", "set_deleted"]


class Summary(BaseModel):
    type: Literal["summary"] = "summary"
    frames: int
    skipped: int
    gestures: int


# `Hand` and `Frame` only describe frames for OpenAPI: `FramePacker` is what checks them.
class Hand(BaseModel):
    id: int | None = Field(None, ge=0, lt=2**31, description="The tracker's number for it.")
    side: Literal["left", "right"] | None = Field(None, description="The person's real hand.")
    joints: Joints = Field(description="As the layout gives them. NaN or null marks a lost hand.")


class Frame(BaseModel):
    t: float = Field(description="Milliseconds on the client's clock, from any origin.")
    hands: list[Hand] = Field(max_length=MAX_HANDS, description="Empty when none is in view.")


class RecordingBody(OfflineSelection, Source):
    """A finished recording, and what to look for in it."""

    frames: list[SkipValidation[Frame | Joints]] = Field(
        description="Frames, or one hand's array of frames × joints × 3 together with `fps`."
    )
    fps: float | None = Field(None, ge=1, le=1000, description=_RATE)

    def recording(self) -> Recording:
        return _recording(self, self.frames, self.fps)


class ExamplesBody(Source):
    """Performances of one gesture. Stillness before and after each does no harm."""

    examples: list[list[SkipValidation[Frame | Joints]]] = Field(
        min_length=1,
        max_length=MAX_EXAMPLES_PER_LABEL,
        description="For each, its frames, or one hand's plain array together with `fps`.",
    )
    fps: float | None = Field(None, ge=1, le=1000, description=_RATE)

    def recordings(self) -> list[Recording]:
        recordings = []
        for index, frames in enumerate(self.examples):
            with naming_example(index):
                recordings.append(_recording(self, frames, self.fps))
        return recordings


def _recording(body: Source, frames: list[Any], fps: float | None) -> Recording:
    # Not the body itself, which would keep every parsed frame alive.
    source = Source(**{name: getattr(body, name) for name in Source.model_fields})
    if not (frames and isinstance(frames[0], list)):
        return Recording.from_frames(source, frames).with_rate(fps)
    if fps is None and len(frames) > 1:
        raise InputError("bad_option", "`frames` is a plain array, so give its rate as `fps`.")
    return Recording.from_rate(source, _as_array(frames), fps or 1)


def _as_array(frames: list[Any]) -> np.ndarray[Any, Any]:
    try:
        return np.array(frames, float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "bad_joints",
            "A plain array must hold numbers, frames × joints × 3, with as many joints in every "
            "frame. Where the hand is lost, fill its joints with null or 0.",
        ) from None


class Detections(BaseModel):
    gestures: list[Detection]


class SetInfo(BaseModel):
    name: str
    labels: list[str]
    streams: bool = Field(description="False if the set takes only trimmed clips.")


class BundleInfo(SetInfo):
    on_request: list[str] = Field(description="More labels, for `also`, `only` or `include`.")


class TaughtSetInfo(SetInfo):
    include: list[str] = Field(description="The labels of `default` that it has too.")
    examples: dict[str, list[str]] = Field(description="Each taught label's ids, oldest first.")


class SetList(BaseModel):
    sets: list[TaughtSetInfo | BundleInfo]


class SetBody(BaseModel):
    model_config = ConfigDict(extra="forbid")

    include: list[str] = Field(
        [], description="Labels of `default`, in place of those it had.", examples=[["ok", "wave"]]
    )


class Names(BaseModel):
    """As the server spells them."""

    set: str
    label: str


class HandTrack(BaseModel):
    fps: float
    first: int = Field(description="The frame in which the gesture starts.")
    last: int
    joints: list[Joints] = Field(description="Frames × 21 × 3, in the canonical layout.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    streams: int = Field(description="Streams open in the worker that answered.")

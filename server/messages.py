"""What clients send and get, apart from events, which are the detector's own."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, SkipValidation

from handcue.detector.events import Detection
from handcue.detector.listening import Listening
from handcue.errors import InputError
from handcue.hands.frames import MAX_HANDS
from handcue.hands.layouts import Source
from handcue.hands.recording import Recording

Joints = list[tuple[float | None, float | None, float | None]]


class Selection(Listening):
    gestures: str = Field("default", description="The set to listen for.")


class Start(Selection, Source):
    type: Literal["start"]
    trace: bool = False


class Configure(Selection):
    """Fields that are left out keep their values."""

    type: Literal["configure"]


class Ready(BaseModel):
    type: Literal["ready"] = "ready"
    labels: list[str]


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


class RecordingBody(Selection, Source):
    """A finished recording, and what to look for in it."""

    frames: list[SkipValidation[Frame | Joints]] = Field(
        description="Frames, or one hand's array of frames × joints × 3 together with `fps`."
    )
    fps: float | None = Field(None, ge=1, le=1000, description="The rate of a plain array.")

    def recording(self) -> Recording:
        if not (self.frames and isinstance(self.frames[0], list)):
            return Recording.from_frames(self, self.frames)
        if self.fps is None:
            raise InputError("bad_option", "`frames` is a plain array, so give its rate as `fps`.")
        return Recording.from_rate(self, _as_array(self.frames), self.fps)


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


class SetList(BaseModel):
    sets: list[SetInfo]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    streams: int = Field(description="Streams open in the worker that answered.")

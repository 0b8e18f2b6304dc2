"""A camera or a video file as a source of frames."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import cv2

from handcue.arrays import Array
from handcue.camera.hand_tracker import HandTracker
from handcue.errors import InputError
from handcue.hands.layouts import Source

_USUAL_FPS = 30


class Camera:
    """A camera by its number, or a video file. Iterating gives the protocol's frames, from t = 0.

    `source` describes those frames, and `picture` is the last one's, in BGR.
    """

    def __init__(
        self,
        device: int | str | Path = 0,
        mirrored: bool = False,
        hand_model: str | Path | None = None,
    ) -> None:
        self._device, self.is_live = device, isinstance(device, int)
        with ExitStack() as opened:
            self._capture = _opened(device)
            opened.callback(self._capture.release)
            has_picture, self.picture = self._capture.read()
            if not has_picture:
                raise _no_picture(device)
            height, width = self.picture.shape[:2]
            self.source = Source(layout="mediapipe", mirrored=mirrored, image_size=(width, height))
            self._tracker = opened.enter_context(HandTracker(hand_model, mirrored))
            self._opened = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._opened.close()

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for t, picture in self._live() if self.is_live else self._filmed():
            self.picture, rgb = picture, cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
            yield {"t": round(t, 2), "hands": self._tracker.find(rgb, t)}

    def _live(self) -> Iterator[tuple[float, Array]]:
        began = time.perf_counter()
        while (read := self._capture.read())[0]:
            yield 1000 * (time.perf_counter() - began), read[1]
        raise InputError("no_camera", f"Camera {self._device} has stopped. Is it still plugged in?")

    def _filmed(self) -> Iterator[tuple[float, Array]]:
        """On the file's own clock, since phones vary their rate."""
        fps, origin = self._capture.get(cv2.CAP_PROP_FPS), self._capture.get(cv2.CAP_PROP_POS_MSEC)
        t, interval_ms = 0.0, 1000 / (fps if 0 < fps <= 1000 else _USUAL_FPS)
        yield t, self.picture
        while (read := self._capture.read())[0]:
            own = self._capture.get(cv2.CAP_PROP_POS_MSEC) - origin
            # Some formats give their last pictures no time.
            t = own if own > t else t + interval_ms
            yield t, read[1]


def _opened(device: int | str | Path) -> cv2.VideoCapture:
    # OpenCV would list each of its backends' failures ahead of our own message.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    if isinstance(device, int):
        capture = cv2.VideoCapture(device)
        # A slow tracker then skips pictures, and does not lag.
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        return capture
    if not Path(device).is_file():
        raise InputError("bad_recording", f"There is no video file {device}.")
    return cv2.VideoCapture(str(Path(device).resolve()))


def _no_picture(device: int | str | Path) -> InputError:
    if isinstance(device, int):
        return InputError(
            "no_camera",
            f"Camera {device} gives no picture. Is it plugged in, not in use, and allowed for this "
            "terminal? Another number chooses another camera.",
        )
    return InputError("bad_recording", f"{device} cannot be read as a video. Is the file whole?")

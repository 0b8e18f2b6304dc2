"""MediaPipe's hand tracker: pictures in, the hands of the `mediapipe` layout out."""

import logging
from functools import cache
from pathlib import Path
from typing import Any, Self

import mediapipe

from handcue.arrays import Array
from handcue.camera.hand_model import hand_model
from handcue.errors import InputError

_OTHER_SIDE = {"left": "right", "right": "left"}


class HandTracker:
    """For one run of pictures, which are `mirrored` or not. It finds up to two hands."""

    def __init__(self, model: str | Path | None = None, mirrored: bool = False) -> None:
        _tell_of_metrics()
        vision, self._mirrored, self._t_ms = mediapipe.tasks.vision, mirrored, -1
        options = vision.HandLandmarkerOptions(
            base_options=mediapipe.tasks.BaseOptions(model_asset_buffer=hand_model(model)),
            running_mode=vision.RunningMode.VIDEO,
            num_hands=2,
        )
        try:
            self._landmarker = vision.HandLandmarker.create_from_options(options)
        except (RuntimeError, ValueError) as error:
            raise InputError(
                "no_hand_model", f"MediaPipe refuses the hand model: {error}"
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._landmarker.close()

    def find(self, rgb: Array, t_ms: float) -> list[dict[str, Any]]:
        """A frame's `hands`, from a picture (height, width, 3)."""
        # MediaPipe's time must rise by whole milliseconds.
        self._t_ms = max(round(t_ms), self._t_ms + 1)
        picture = mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb)
        found, hands = self._landmarker.detect_for_video(picture, self._t_ms), []
        # Not the world landmarks: they are centred on the hand, so a swipe would not move them.
        for points, (category, *_) in zip(found.hand_landmarks, found.handedness, strict=True):
            side = category.category_name.lower()  # true of an unmirrored picture
            joints = [[round(value, 5) for value in (one.x, one.y, one.z)] for one in points]
            hands.append({"side": _OTHER_SIDE[side] if self._mirrored else side, "joints": joints})
        return hands


@cache
def _tell_of_metrics() -> None:
    logging.getLogger("handcue").warning(
        "Hands are found by MediaPipe, which sends usage metrics to Google and has no switch for "
        "that. It sends no pictures. See https://goo.gle/mediapipe-privacy; to stop it, block "
        "play.googleapis.com."
    )

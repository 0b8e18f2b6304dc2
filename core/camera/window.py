"""A window that shows the picture as a mirror does, with the hands and the last gesture."""

import os
import sys
from typing import Any

import cv2
import numpy as np

from handcue.arrays import Array
from handcue.errors import InputError
from handcue.hands.joints import BONES

_TITLE, _COLOUR = "handcue", (212, 234, 94)
_QUIT_KEYS = (ord("q"), 27)


class Window:
    def __init__(self, mirrored: bool) -> None:
        # With no screen, OpenCV's toolkit aborts the process.
        if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
            raise InputError("bad_option", "--show needs a screen, and there is none here.")
        self.caption, self._mirrored = "", mirrored

    def show(self, picture: Array, hands: list[dict[str, Any]], wait_ms: float) -> bool:
        """Returns False once the person has closed it, or pressed Q or Escape."""
        picture, (height, width) = picture.copy(), picture.shape[:2]
        for hand in hands:
            points = (np.array(hand["joints"])[:, :2] * (width, height)).astype(np.int32)
            cv2.polylines(picture, [*points[[*BONES], :]], False, _COLOUR, 2, cv2.LINE_AA)
        picture = picture if self._mirrored else cv2.flip(picture, 1)
        for colour, thickness in (((0, 0, 0), 5), (_COLOUR, 2)):
            cv2.putText(picture, self.caption, (16, 40), 0, 1, colour, thickness, cv2.LINE_AA)
        cv2.imshow(_TITLE, picture)
        key = cv2.waitKey(max(1, round(wait_ms)))
        return key not in _QUIT_KEYS and cv2.getWindowProperty(_TITLE, cv2.WND_PROP_VISIBLE) != 0

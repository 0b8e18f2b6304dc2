"""Hands from a camera or a video file, through MediaPipe. Needs the extra `camera`.

>>> with Camera(0) as camera:  # doctest: +SKIP
...     recognizer = Recognizer(**camera.source.model_dump())
...     for frame in camera:
...         print(recognizer.push(frame))
"""

from handcue.camera.capture import Camera
from handcue.camera.hand_tracker import HandTracker

__all__ = ["Camera", "HandTracker"]

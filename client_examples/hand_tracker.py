"""MediaPipe's hand tracker, for the camera examples. Needs `pip install mediapipe`.

MediaPipe Tasks sends usage metrics to Google: see its privacy notice.
"""

import sys
from pathlib import Path

import mediapipe as mp

MODEL_URL = (
    "https://storage.googleapis.com/mediapipe-models/"
    "hand_landmarker/hand_landmarker/float16/1/hand_landmarker.task"
)
OTHER_SIDE = {"left": "right", "right": "left"}


def add_model_option(parser):
    parser.add_argument("--model", default="hand_landmarker.task", help=f"from {MODEL_URL}")


def open_tracker(model):
    if not Path(model).is_file():
        sys.exit(f"There is no {model}. Download it from {MODEL_URL}")
    vision = mp.tasks.vision
    options = vision.HandLandmarkerOptions(
        base_options=mp.tasks.BaseOptions(model_asset_path=str(model)),
        running_mode=vision.RunningMode.VIDEO,
        num_hands=2,
    )
    return vision.HandLandmarker.create_from_options(options)


def find_hands(tracker, rgb, t_ms, mirrored=False):
    """The hands in an image (height, width, 3), as the `mediapipe` layout takes them."""
    found = tracker.detect_for_video(mp.Image(mp.ImageFormat.SRGB, rgb), round(t_ms))
    hands = []
    # Not the world landmarks: they are centred on the hand, so a swipe would not move them.
    for points, (category, *_) in zip(found.hand_landmarks, found.handedness, strict=True):
        side = category.category_name.lower()  # true of an unmirrored image
        joints = [[point.x, point.y, point.z] for point in points]
        hands.append({"side": OTHER_SIDE[side] if mirrored else side, "joints": joints})
    return hands

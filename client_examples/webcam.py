"""Print the gestures that a webcam, or a video file, shows. Needs `mediapipe` and `websockets`."""

import sys
import time

import cv2
from hand_tracker import add_model_option, find_hands, open_tracker
from handcue_client import Client, arguments, print_event, run


def camera_arguments(description):
    parser = arguments(description)
    parser.add_argument("--camera", default="0", help="a camera's number, or a video file")
    parser.add_argument("--mirrored", action="store_true", help="the picture is a mirror image")
    add_model_option(parser)
    return parser.parse_args()


def watch(args, on_event, **options):
    is_live = args.camera.isdigit()
    camera = cv2.VideoCapture(int(args.camera) if is_live else args.camera)
    camera.set(cv2.CAP_PROP_BUFFERSIZE, 1)  # a slow tracker skips pictures, and does not lag
    has_picture, picture = camera.read()
    if not has_picture:
        sys.exit(f"No picture from {args.camera}. Is it in use, or is access to it denied?")
    height, width, _ = picture.shape
    source = {"layout": "mediapipe", "mirrored": args.mirrored, "image_size": [width, height]}
    with (
        open_tracker(args.model) as tracker,
        Client(on_event, args.url, args.key, **source, **options) as client,
    ):
        t = -1
        while has_picture:
            now = time.perf_counter() * 1000 if is_live else camera.get(cv2.CAP_PROP_POS_MSEC)
            t = max(round(now), t + 1)  # the tracker refuses a repeated millisecond
            rgb = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
            client.send({"t": t, "hands": find_hands(tracker, rgb, t, args.mirrored)})
            has_picture, picture = camera.read()


if __name__ == "__main__":
    run(lambda: watch(camera_arguments(__doc__), print_event))

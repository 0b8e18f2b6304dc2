"""Print the gestures that a webcam, or a video file, shows to a server. Needs `handcue[camera]`."""

import sys

from handcue_client import Client, arguments, print_event, run

from handcue import HandcueError
from handcue.camera import Camera


def camera_arguments(description):
    parser = arguments(description)
    parser.add_argument("--camera", default="0", help="a camera's number, or a video file")
    parser.add_argument("--mirrored", action="store_true", help="the picture is a mirror image")
    parser.add_argument("--hand-model", "--model", help="MediaPipe's, if it is not to be fetched")
    return parser.parse_args()


def watch(args, on_event, **options):
    device = int(args.camera) if args.camera.isdecimal() else args.camera
    try:
        with (
            Camera(device, args.mirrored, args.hand_model) as camera,
            Client(on_event, args.url, args.key, **camera.source.model_dump(), **options) as client,
        ):
            for frame in camera:
                client.send(frame)
    except HandcueError as error:
        sys.exit(str(error))
    if not client.summary:
        sys.exit(f"{args.url} did not hear it to the end. Is `handcue serve` running?")


if __name__ == "__main__":
    run(lambda: watch(camera_arguments(__doc__), print_event))

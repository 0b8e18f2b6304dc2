"""Print the gestures that a RealSense sees. Needs `pyrealsense2` and `handcue[camera]`."""

import numpy as np
import pyrealsense2 as rs
from handcue_client import Client, arguments, print_event, run

from handcue.camera import HandTracker

WRIST, KNUCKLES = 0, [5, 9, 13, 17]


def in_metres(landmarks, depth, lens):
    """MediaPipe's landmarks (21, 3) as camera points, or None where the palm has no depth.

    Depth at a fingertip is often a hole or the wall behind, so only the palm's is read.
    """
    size = np.array([lens.width, lens.height])
    palm = np.linspace(landmarks[WRIST], landmarks[KNUCKLES], 5).reshape(-1, 3)
    pixels = np.clip(palm[:, :2] * size, 0, size - 1).astype(int).tolist()
    readings = [metres for x, y in pixels if (metres := depth.get_distance(x, y))]
    if not readings:
        return None
    # MediaPipe's z is in image widths, which are this many times the distance.
    relief = (landmarks[:, 2] - np.median(palm[:, 2])) * lens.width / lens.fx
    distances = np.median(readings) * (1 + relief)
    return [
        rs.rs2_deproject_pixel_to_point(lens, pixel.tolist(), distance)
        for pixel, distance in zip(landmarks[:, :2] * size, distances, strict=True)
    ]


def watch(framesets, model, url, key=None):
    align = rs.align(rs.stream.color)
    with (
        HandTracker(model) as tracker,
        Client(print_event, url, key, layout="realsense-points") as client,
    ):
        for frameset in framesets:
            if not (frameset.get_color_frame() and frameset.get_depth_frame()):
                continue
            aligned = align.process(frameset)
            colour, depth = aligned.get_color_frame(), aligned.get_depth_frame()
            lens = colour.profile.as_video_stream_profile().intrinsics
            hands = tracker.find(np.asarray(colour.get_data()), colour.timestamp)
            for hand in hands:
                hand["joints"] = in_metres(np.array(hand["joints"]), depth, lens)
            client.send({"t": colour.timestamp, "hands": [h for h in hands if h["joints"]]})


def camera():
    pipeline, config = rs.pipeline(), rs.config()
    config.enable_stream(rs.stream.color, 640, 480, rs.format.rgb8, 30)
    config.enable_stream(rs.stream.depth, rs.format.z16, 30)
    pipeline.start(config)
    try:
        while True:
            yield pipeline.wait_for_frames()
    finally:
        pipeline.stop()


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--hand-model", "--model", help="MediaPipe's, if it is not to be fetched")
    args = parser.parse_args()
    run(lambda: watch(camera(), args.hand_model, args.url, args.key))

"""A video file as a recording of the hands in it."""

import re
from pathlib import Path

from handcue.hands.recording import Recording
from handcue.recordings.options import Fields

# MP4 and QuickTime, AVI, GIF, Matroska and WebM, Windows Media, Ogg, MPEG, Flash and raw YUV.
_SIGNATURE = re.compile(
    rb"\0...(ftyp|moov|mdat|wide)|RIFF....AVI |GIF8[79]a|\x1aE\xdf\xa3|0&\xb2u|OggS\0"
    rb"|\0\0\x01\xba|FLV\x01|YUV4MPEG2 ",
    re.DOTALL,
)


def is_video(first_bytes: bytes) -> bool:
    return bool(_SIGNATURE.match(first_bytes))


def from_video(path: str | Path, fields: Fields) -> Recording:
    """Of the source's `fields`, only `mirrored` counts: a camera's own picture is not."""
    from handcue.camera import Camera

    with Camera(path, bool(fields.get("mirrored"))) as camera:
        return Recording.from_frames(camera.source, camera)

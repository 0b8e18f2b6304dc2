"""MediaPipe's hand model: the user's own file, or one that is fetched once into their cache."""

import io
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen
from zipfile import BadZipFile, ZipFile

from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from handcue.errors import InputError
from handcue.files import written_whole

FILE_VARIABLE, URL_VARIABLE = "HANDCUE_HAND_MODEL", "HANDCUE_HAND_MODEL_URL"
URL = (
    "https://storage.googleapis.com/mediapipe-models/"
    "hand_landmarker/hand_landmarker/float16/1/hand_landmarker.task"
)
_NETWORKS = {"hand_detector.tflite", "hand_landmarks_detector.tflite"}
_TIMEOUT_S, _CHUNK_BYTES = 15, 2**16


def hand_model(path: str | Path | None = None) -> bytes:
    url = os.environ.get(URL_VARIABLE) or URL
    if path := path or os.environ.get(FILE_VARIABLE):
        if Path(path).is_file() and _is_whole(contents := Path(path).read_bytes()):
            return contents
        raise InputError("no_hand_model", f"{path} is no hand model. Download one from {url}")
    cached = user_cache_path("handcue", appauthor=False) / "hand_landmarker.task"
    if cached.is_file() and _is_whole(contents := cached.read_bytes()):
        return contents
    try:
        if not _is_whole(contents := _fetched(url)):
            raise ValueError("what came is no hand model")
        cached.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(cached) as file:
            file.write(contents)
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(
            "no_hand_model",
            f"The hand model could not be fetched ({error}). Download {url} some other way, and "
            f"give it as --hand-model FILE, or in {FILE_VARIABLE}.",
        ) from None
    return contents


def _fetched(url: str) -> bytes:
    columns, contents = (*Progress.get_default_columns(), DownloadColumn()), bytearray()
    with (
        urlopen(url, timeout=_TIMEOUT_S) as response,
        Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress,
    ):
        bar = progress.add_task("Fetching the hand model", total=response.length)
        while chunk := response.read(_CHUNK_BYTES):
            contents += chunk
            progress.advance(bar, len(chunk))
    return bytes(contents)


def _is_whole(contents: bytes) -> bool:
    """A `.task` file is a zip of two networks, and so has checksums."""
    try:
        with ZipFile(io.BytesIO(contents)) as task:
            return {*task.namelist()} >= _NETWORKS and task.testzip() is None
    except BadZipFile:
        return False

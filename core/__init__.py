"""Real-time hand gesture recognition: joints in, gesture events out."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from handcue.classification import Classification
    from handcue.detector.events import (
        Detection,
        Disengaged,
        Engaged,
        Fault,
        Gesture,
        GestureEnd,
        HandUpdate,
        PairUpdate,
        Step,
    )
    from handcue.errors import BundleError, HandcueError, InputError
    from handcue.hands.layouts import Source
    from handcue.hands.recording import Recording
    from handcue.library import Library
    from handcue.recognizer import Recognizer
    from handcue.runtime.bundle import Bundle
    from handcue.store.errors import StoreError

# Otherwise ONNX Runtime writes a device id, and sends events to Microsoft, once it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ.get("ORT_DISABLE_TELEMETRY") or "1"

__all__ = [
    "Bundle",
    "BundleError",
    "Classification",
    "Detection",
    "Disengaged",
    "Engaged",
    "Fault",
    "Gesture",
    "GestureEnd",
    "HandUpdate",
    "HandcueError",
    "InputError",
    "Library",
    "PairUpdate",
    "Recognizer",
    "Recording",
    "Source",
    "Step",
    "StoreError",
]
_HOMES = ("errors", "detector.events", "recognizer", "store.errors", "library")


def __getattr__(name: str) -> Any:
    """Import on first use, so that `handcue --help` does not wait for Numba and ONNX Runtime."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"handcue.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'handcue' has no attribute {name!r}")

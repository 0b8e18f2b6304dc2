"""What the user says about a file, which wins over what the file says."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from handcue.arrays import Array
from handcue.errors import InputError, validated
from handcue.hands.layouts import LAYOUTS, Source

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Given:
    fields: Fields
    fps: float | None

    def source(self, in_file: Fields, advice: str = "") -> Source:
        """`advice` follows "give --layout" where nobody names one."""
        own = {name: in_file[name] for name in Source.model_fields if name in in_file}
        fields = own | dict(self.fields)
        if "layout" not in fields:
            advice = advice or f"with one of {', '.join(LAYOUTS)}"
            raise InputError("bad_option", f"No layout is named; give --layout {advice}.")
        return validated(Source, fields)

    def even_times(self, n_frames: int, own_fps: Any = None, why: str = "") -> Array:
        """Milliseconds (n_frames,) for frames without times. `why` says what the file lacks."""
        fps = own_fps if self.fps is None else self.fps
        if isinstance(fps, bool) or not isinstance(fps, int | float) or not 0 < fps < math.inf:
            why = why or "Its frames have no times"
            raise InputError("bad_option", f"{why}; give --fps, a number above 0.")
        return np.arange(n_frames) * (1000 / fps)

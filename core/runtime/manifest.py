"""What a bundle says about itself, in `manifest.json`."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

FORMAT_VERSION = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Thresholds(_Frozen):
    critical: float = Field(0.5, description="Dissimilarity that makes a critical point.")
    closing_steps: int = Field(1, description="Such steps in a row that end a fired gesture.")
    floor: float = Field(0.6, description="A score adds to a label's evidence what it has above.")
    evidence: float = Field(0.6, description="The evidence at which a label fires.")
    patience: float = Field(0, description="More evidence for each second that a label lasts.")
    unlisted_weight: float = Field(0.3, description="Prior weight of labels outside `only`.")


class StreamSpec(_Frozen):
    """The bundle takes streams, through `stream.onnx` and `tdn.onnx`."""

    rate_hz: float = Field(gt=0, le=240)
    hop: int = Field(gt=0, le=100)
    thresholds: Thresholds = Thresholds()
    hindsight: int = Field(0, ge=0, le=20, description="Steps by which the scores trail the hand.")
    durations_ms: dict[str, float] = Field({}, description="How long each label usually takes.")
    held: tuple[str, ...] = Field((), description="Labels that must be let go to fire again.")

    @property
    def step_ms(self) -> float:
        return 1000 * self.hop / self.rate_hz


class ClipSpec(_Frozen):
    """The bundle takes trimmed clips, through `clip.onnx`, stretched to `n_frames`."""

    rate_hz: float = Field(gt=0, le=240)
    n_frames: int = Field(gt=1, le=2000)


class MatchSpec(_Frozen):
    """The bundle can be taught, through `match.onnx`, `locate.onnx` and `gist.onnx`."""

    rate_hz: float = Field(gt=0, le=240)
    hop: int = Field(gt=0, le=100)
    key_size: int = Field(gt=0, description="Of the vector that stands for a step.")


class Manifest(_Frozen):
    """Every graph's `scores` have one column for "no gesture", then one for each label."""

    format_version: int = FORMAT_VERSION
    labels: tuple[str, ...]
    stand_ins: dict[str, str] = Field(
        {}, description="A label that is not listened for counts as this other one, if that is."
    )
    stream: StreamSpec | None = None
    clip: ClipSpec | None = None
    match: MatchSpec | None = None
    training: dict[str, Any] = Field({}, description="The recipe, seed and data behind it.")
    scores: dict[str, float] = Field({}, description="Measured on the validation split.")
    sha256: dict[str, str] = Field({}, description="The digest of each graph, by file name.")

    @property
    def graph_names(self) -> list[str]:
        return (
            ["stream", "tdn"] * bool(self.stream)
            + ["clip"] * bool(self.clip)
            + ["match", "locate", "gist"] * bool(self.match)
        )

    def destinations(self, listed: Sequence[str]) -> list[int]:
        """The column that each column's score goes to, for one who listens for `listed`."""
        moved = {a: b for a, b in self.stand_ins.items() if a not in listed and b in listed}
        return [0, *(1 + self.labels.index(moved.get(label, label)) for label in self.labels)]

    @model_validator(mode="after")
    def _takes_something(self) -> Self:
        if not (self.stream or self.clip or self.match):
            raise ValueError("it takes neither streams nor clips")
        if (self.stream or self.clip) and not self.labels:
            raise ValueError("it has no labels")
        stream, match = self.stream, self.match
        if stream and match and (stream.rate_hz, stream.hop) != (match.rate_hz, match.hop):
            raise ValueError("its networks for streams and for teaching take different steps")
        return self

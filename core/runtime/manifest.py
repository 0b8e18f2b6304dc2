"""What a bundle says about itself, in `manifest.json`."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from handcue.errors import InputError
from handcue.labels import PAIRED

FORMAT_VERSION = 2


class _Frozen(BaseModel):
    # An alias is a field's name in the file.
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, validate_by_name=True, serialize_by_alias=True
    )


class Thresholds(_Frozen):
    """The detector's numbers. A manifest that leaves one out means its default."""

    critical: float = Field(0.5, description="Dissimilarity that makes a critical point.")
    quiet_score: float = Field(1, description="Heads whose `none` is above this count as alike.")
    closing_steps: int = Field(1, description="Dissimilar steps in a row that end a gesture.")
    beginning_steps: float = Field(1.5, description="A boundary this early is its own beginning.")
    shortest_steps: float = Field(5.5, description="A shorter gesture's span is widened to this.")
    background_score: float = Field(0.4, description="A gesture's mean `none` is below this.")

    floor: float = Field(0.6, description="A score adds to a label's evidence what it has above.")
    evidence: float = Field(0.6, description="The evidence at which a label fires.")
    patience: float = Field(0, description="More evidence for each second that a label lasts.")
    unlisted_weight: float = Field(0.3, description="Prior weight of labels outside `only`.")
    steady_score: float = Field(1, description="A held label that stays above this fires too,")
    steady_ms: float = Field(700, description="after this long.")

    late_floor: float = Field(0.4, description="A score adds to a movement's lead above this.")
    late_lead: float = Field(0.15, description="The lead, a step, that fires as a segment closes.")
    late_steps: float = Field(2, description="A shorter segment needs the lead of this many.")
    late_on_leaving: bool = Field(False, description="Also as a hand goes that has fired nothing.")

    release_score: float = Field(0.3, description="Below this, the last gesture is not seen.")
    release_ms: float = Field(400, description="Unseen for this long, a held one has been let go.")
    hold_margin_ms: float = Field(60, description="A hold counts from so long after its start.")
    warm_up_ms: float = Field(600, description="More time for a hand that has returned.")
    stroke_travel: float = Field(0.3, description="Hand lengths that make a straight stroke.")
    stroke_margin_steps: int = Field(2, description="What a swipe's span keeps around its stroke.")
    stroke_pace: float = Field(0, le=1, description="Share of its top speed at which it sets off.")
    stroke_straightness: float = Field(0.7, description="Its least share of the path's length.")


class StreamSpec(_Frozen):
    """The bundle takes streams, through `stream.onnx` and `tdn.onnx`."""

    rate_hz: float = Field(gt=0, le=240)
    hop: int = Field(gt=0, le=100)
    embedding_size: int | None = Field(
        None, gt=0, description="What comes before the scores in a head, if the TDN takes any set."
    )
    thresholds: Thresholds = Thresholds()
    label_delay_steps: int = Field(
        0, ge=0, le=20, alias="hindsight", description="Steps by which the scores trail the hand."
    )
    durations_ms: dict[str, float] = Field({}, description="How long each label usually takes.")
    directions: dict[str, tuple[float, float]] = Field(
        {}, description="Of labels whose span is narrowed to a stroke that way, as x and y."
    )
    held: tuple[str, ...] = Field((), description="Labels that must be let go to fire again.")

    @property
    def step_ms(self) -> float:
        return 1000 * self.hop / self.rate_hz


class ClipSpec(_Frozen):
    """The bundle takes trimmed clips, through `clip.onnx`, stretched to `n_frames`."""

    rate_hz: float = Field(gt=0, le=240)
    n_frames: int = Field(gt=1, le=2000)


class TeachingSpec(_Frozen):
    """The bundle can be taught, through `primer.npz`."""

    evidence: float = Field(0.1, description="As in `Thresholds`, for a taught label.")
    patience: float = Field(0.2, description="As in `Thresholds`, for a taught label.")
    late_floor: float = Field(0.55, description="As in `Thresholds`, for a taught label.")
    personal_spread: float = Field(0.7, description="Of an embedding, from one person to the next.")
    sharpness: float = Field(1.5, description="Makes up for the doubt that fitting leaves.")
    stroke_odds: float = Field(1.5, description="Log odds that a movement is given in advance.")
    pose_odds: float = Field(0.3, description="The same for a pose.")
    alike_score: float = Field(0.18, description="A shipped label that scores so may be the same.")
    alike_cosine: float = Field(0.6, description="Background so near to a pose may be that pose.")
    clip_stroke_odds: float = Field(3.5, description="More log odds for a movement, in a clip.")
    clip_pose_odds: float = Field(-1.5, description="The same for a pose.")
    outline_weight: float = Field(18, description="Log odds, for each e-fold of distance.")


class Manifest(_Frozen):
    """Every graph's `scores` have one column for "no gesture", then one for each label."""

    format_version: int = FORMAT_VERSION
    labels: tuple[str, ...]
    on_request: tuple[str, ...] = Field(
        (), description='Labels that count as "no gesture" unless a client names them.'
    )
    stand_ins: dict[str, str] = Field(
        {}, description="A label that is not listened for counts as this other one, if that is."
    )
    stream: StreamSpec | None = None
    clip: ClipSpec | None = None
    teaching: TeachingSpec | None = None
    clip_unlisted_weight: float = Field(
        0.1, description="Whoever cut a clip expects one of `only`, so others weigh this little."
    )
    training: dict[str, Any] = Field({}, description="The recipe, seed and data behind it.")
    scores: dict[str, float] = Field({}, description="Measured on the validation split.")
    sha256: dict[str, str] = Field({}, description="The digest of each other file, by name.")

    @property
    def usual_labels(self) -> tuple[str, ...]:
        return tuple(label for label in self.labels if label not in self.on_request)

    @property
    def paired(self) -> tuple[str, ...]:
        """The two-handed labels that can be made of its swipes."""
        has_swipes = self.stream and {"swipe_left", "swipe_right"} <= {*self.labels}
        return tuple(label for label in PAIRED if has_swipes and label not in self.labels)

    @property
    def every_label(self) -> tuple[str, ...]:
        return self.labels + self.paired

    @property
    def graph_names(self) -> list[str]:
        return ["stream", "tdn"] * bool(self.stream) + ["clip"] * bool(self.clip)

    def destinations(self, listed: Sequence[str]) -> list[int]:
        """The column that each column's score goes to, for one who listens for `listed`."""
        moved = {a: b for a, b in self.stand_ins.items() if a not in listed and b in listed}
        silent = set(self.on_request) - set(listed)
        return [0] + [
            0 if label in silent else 1 + self.labels.index(moved.get(label, label))
            for label in self.labels
        ]

    def with_thresholds(self, **changes: float) -> Self:
        if unknown := sorted(changes.keys() - Thresholds.model_fields.keys()):
            raise InputError("bad_option", f"There is no threshold {unknown[0]!r}.")
        assert self.stream is not None
        thresholds = Thresholds(**(self.stream.thresholds.model_dump() | changes))
        stream = self.stream.model_copy(update={"thresholds": thresholds})
        return self.model_copy(update={"stream": stream})

    @model_validator(mode="after")
    def _takes_something(self) -> Self:
        if not (self.stream or self.clip):
            raise ValueError("it takes neither streams nor clips")
        if not self.labels:
            raise ValueError("it has no labels")
        return self

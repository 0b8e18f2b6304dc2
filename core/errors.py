"""The errors that handcue raises on purpose. Each message says what to change."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel

Model = TypeVar("Model", bound="BaseModel")
_MOST_FAULTS = 3


class HandcueError(Exception):
    """A fault that the user can mend. `code` is the stable name that the protocol reports."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InputError(HandcueError, ValueError):
    """A frame, option, recording or data set cannot be used as given."""


class BundleError(HandcueError):
    """A bundle is missing, damaged, too new, or could not be exported faithfully."""


def describe(faults: Iterable[Mapping[str, Any]]) -> str:
    """pydantic's faults as one sentence each, naming the field."""
    sentences = []
    for fault in list(faults)[:_MOST_FAULTS]:
        field = ".".join(str(part)[:40] for part in fault["loc"])
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
        sentences.append(f"`{field}`: {reason}." if field else f"{reason}.")
    return " ".join(sentences)


def validated(model: type[Model], fields: Any) -> Model:
    """A pydantic `model` of `fields`, or an `InputError` that names what is wrong."""
    from pydantic import ValidationError

    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError("bad_option", describe(error.errors())) from None

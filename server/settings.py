"""The server's options. Each has a `HANDCUE_*` environment variable."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from handcue.runtime.eigen import EigenRoute
from handcue.server.observability.logs import LogFormat
from handcue.server.page_tracker import checked_folder

_ORIGIN = re.compile(r"\*|null|[a-z][a-z0-9+.-]*://[^/\s*?#@]+")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HANDCUE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    model: Annotated[list[Path], NoDecode] = Field(
        default=[], description="Bundle folders, each served as a set named after it."
    )
    teach_with: Path | None = Field(
        default=None, description="The bundle that taught sets run on, in place of the shipped one."
    )
    eigen: EigenRoute = "auto"
    workers: int = Field(default=1, ge=1)
    store: str | None = Field(
        default=None, repr=False, description="The URL of the database that holds taught sets."
    )
    tracker_assets: Path | None = Field(
        default=None, description="A folder with the page's hand tracker, in place of the CDN."
    )
    api_key: str | None = Field(default=None, repr=False)
    recognition_key: str | None = Field(
        default=None, repr=False, description="A second key, which only recognises and lists sets."
    )
    no_auth: bool = Field(default=False, description="A gateway in front decides who may call.")
    allow_origin: Annotated[list[str], NoDecode] = Field(
        default=[], description="Sites whose pages may call, beside localhost."
    )
    max_streams: int = Field(default=600, ge=1, description="For each worker.")
    start_timeout: float = Field(default=10, gt=0, le=1e6, description="Seconds to send `start`.")
    idle_timeout: float = Field(default=300, gt=0, le=1e9, description="Seconds with no message.")
    log_format: LogFormat = "text"

    @field_validator("api_key", "recognition_key")
    @classmethod
    def _fits_a_header(cls, key: str | None) -> str | None:
        if key is not None and not re.fullmatch(r"[!-~]+", key := key.strip()):
            raise ValueError("A key is ASCII letters, digits and punctuation, with no spaces")
        return key

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.no_auth and (self.api_key or self.recognition_key):
            raise ValueError("--no-auth would leave the key unchecked. Drop one of the two")
        if self.api_key and self.api_key == self.recognition_key:
            raise ValueError("The recognition key must differ from the API key")
        return self

    @field_validator("allow_origin", mode="before")
    @classmethod
    def _split_at_commas(cls, origins: Any) -> list[str]:
        joined = origins if isinstance(origins, str) else ",".join(origins)
        return [_as_browsers_send(origin) for origin in joined.split(",") if origin.strip()]

    @field_validator("tracker_assets")
    @classmethod
    def _holds_the_tracker(cls, folder: Path | None) -> Path | None:
        return folder and checked_folder(folder)

    @field_validator("model", mode="before")
    @classmethod
    def _split_like_path(cls, folders: Any) -> Any:
        if isinstance(folders, str):
            return [folder for folder in folders.split(os.pathsep) if folder]
        return folders


def _as_browsers_send(origin: str) -> str:
    origin = origin.strip().lower().rstrip("/")
    if not _ORIGIN.fullmatch(origin):
        raise ValueError(f"{origin!r} is not an origin like https://app.example.com")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")

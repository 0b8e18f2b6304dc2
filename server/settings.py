"""The server's options. Each has a `HANDCUE_*` environment variable."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from handcue.runtime.eigen import EigenRoute
from handcue.server.page_tracker import checked_folder


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="HANDCUE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    model: Annotated[list[Path], NoDecode] = Field(
        default=[], description="Bundle folders, each served as a set named after it."
    )
    eigen: EigenRoute = "auto"
    workers: int = Field(default=1, ge=1)
    store: str | None = Field(
        default=None, repr=False, description="The URL of the database that holds taught sets."
    )
    tracker_assets: Path | None = Field(
        default=None, description="A folder with the page's hand tracker, in place of the CDN."
    )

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

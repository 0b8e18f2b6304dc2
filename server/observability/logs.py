"""The log, as text or as one JSON object a line. It holds no keys and no hand data."""

import json
import logging
import re
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any, Literal

from uvicorn.config import LOGGING_CONFIG

LogFormat = Literal["text", "json"]

log = logging.getLogger("uvicorn.error")
_POLLED = ("/healthz", "/readyz", "/metrics", "/v1/sets")


def log_config(log_format: LogFormat) -> dict[str, Any]:
    """uvicorn's own, with our filter and format."""
    config = deepcopy(LOGGING_CONFIG)
    config["filters"] = {"requests": {"()": f"{__name__}.RequestFilter"}}
    config["loggers"]["handcue"] = dict(config["loggers"]["uvicorn"])
    for handler in config["handlers"].values():
        handler["filters"] = ["requests"]
    if log_format == "json":
        for name in config["formatters"]:
            config["formatters"][name] = {"()": f"{__name__}.JsonFormatter"}
    return config


class RequestFilter(logging.Filter):
    """Drops good answers to polls, and queries, where a client may have put its key in error."""

    def filter(self, record: logging.LogRecord) -> bool:
        if isinstance(record.args, tuple):
            record.args = tuple(
                re.sub(r"(?s)^(/[^?]*)\?.*", r"\1", arg) if isinstance(arg, str) else arg
                for arg in record.args
            )
        request = _request_in(record)
        return not (request.get("path") in _POLLED and request["status"] == 200)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage(),
            **_request_in(record),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line)


def _request_in(record: logging.LogRecord) -> dict[str, Any]:
    if record.name != "uvicorn.access":
        return {}
    names = ("client", "method", "path", "http_version", "status")
    return dict(zip(names, record.args or (), strict=True))

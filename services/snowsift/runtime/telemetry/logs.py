"""This module writes the log, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime

from snowsift.runtime.rpc import calls
from snowsift.runtime.settings import Settings


def configure(settings: Settings) -> None:
    """Sets up logging. Libraries stay at WARNING, since below it they log requests and rows."""
    handler = logging.StreamHandler()
    text = logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")
    handler.setFormatter(_Json() if settings.log_format == "json" else text)
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    logging.getLogger("snowsift").setLevel(settings.log_level)


def is_json() -> bool:
    return any(isinstance(handler.formatter, _Json) for handler in logging.root.handlers)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        call = calls.current()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            "error": record.exc_info and record.exc_info[0] and record.exc_info[0].__name__,
            "request_id": call.request_id,
            "trace_id": call.traceparent[3:35],
            **getattr(record, "fields", {}),
        }
        return json.dumps({name: value for name, value in line.items() if value not in (None, "")})

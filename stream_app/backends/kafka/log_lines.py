"""A worker's log, as JSON lines on standard error."""

import logging
import sys
from datetime import UTC, datetime

import orjson


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "thread": record.threadName,
            "message": record.getMessage().encode(errors="backslashreplace").decode(),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps(line).decode()


class _NoRepeats(logging.Filter):
    """In an outage, aiokafka logs every one of its retries."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.pathname, record.lineno
        if record.name.startswith("stream_app") or record.created > self._seen.get(place, 0) + 10:
            self._seen[place] = record.created
            return True
        return False


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    handler.addFilter(_NoRepeats())
    logging.basicConfig(level=logging.ERROR, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("stream_app").setLevel(logging.INFO)
    # Faust logs its life cycle under the module that extends it.
    logging.getLogger("stream_app.backends.kafka.agents").setLevel(logging.ERROR)
    # It takes a topic that is about to be created for an error.
    logging.getLogger("aiokafka.cluster").setLevel(logging.CRITICAL)

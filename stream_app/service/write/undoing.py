"""A command that fails half way is undone, by starting its batch again without it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from stream_app.errors import Code, Refusal, Unavailable
from stream_app.service.ports import Rejection, Stale
from stream_app.service.write.announcing import Subject

logger = logging.getLogger(__name__)


class Undone(Exception):
    def __init__(self, subject: Subject, rejection: Rejection) -> None:
        self.subject, self.rejection = subject, rejection


@contextmanager
def undoing(subject: Subject, *harmless: type[Exception]) -> Iterator[None]:
    """`harmless` errors are those that leave the space as it was."""
    try:
        yield
    except (Stale, Unavailable, Undone):
        raise
    except harmless:
        raise
    except Refusal as refusal:
        raise Undone(subject, Rejection(refusal.code, str(refusal))) from None
    except MemoryError:
        short = "memory: the system had too little for this command"
        raise Undone(subject, Rejection(Code.LIMIT_EXCEEDED, short)) from None
    except Exception as error:
        logger.exception("internal error at %d:%d", subject.partition, subject.offset)
        failed = f"Roughstream failed on this command ({type(error).__name__}) and changed nothing"
        rejection = Rejection(Code.INTERNAL_ERROR, f"{failed}; its log says more")
        raise Undone(subject, rejection) from None

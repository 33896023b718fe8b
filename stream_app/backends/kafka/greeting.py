"""Why no broker took a first connection: a bad password, say. aiokafka only logs the cause."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from aiokafka import errors

from stream_app.backends.deployment import variable

_MISTAKES = (
    errors.SaslAuthenticationFailed,
    errors.IllegalSaslStateError,
    errors.UnsupportedSaslMechanismError,
    ssl.SSLCertVerificationError,
)
_causes: ContextVar[list[object] | None] = ContextVar("causes", default=None)


class _NotGreeted(errors.KafkaError):  # type: ignore[misc]
    def __init__(self, reason: str, retriable: bool) -> None:
        self._reason, self.retriable = reason, retriable

    def __str__(self) -> str:
        return self._reason


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        causes = _causes.get()
        if causes is not None and record.funcName == "bootstrap" and record.levelname == "ERROR":
            causes += [each for each in record.args or () if isinstance(each, Exception)]


logging.getLogger("aiokafka").addHandler(_Listener())


@contextmanager
def naming_the_cause() -> Iterator[None]:
    """Wraps a bootstrap. A mistake in the settings is not worth another try, and an outage is."""
    causes: list[object] = []
    token = _causes.set(causes)
    try:
        yield
    except errors.KafkaConnectionError:
        raise _explained(causes) from None
    finally:
        _causes.reset(token)


def _explained(causes: list[object]) -> _NotGreeted:
    for cause in causes:
        if isinstance(cause, errors.IllegalSaslStateError):
            return _NotGreeted("that port takes no SASL login", retriable=False)
        if isinstance(cause, _MISTAKES):
            return _NotGreeted(str(cause), retriable=False)
    for cause in causes:
        if isinstance(cause, OSError) and not isinstance(
            cause, ssl.SSLError | ConnectionResetError
        ):
            return _NotGreeted(str(cause) or "it did not answer in time", retriable=True)
    settings = f"{variable('kafka_tls')} and {variable('kafka_username')}"
    return _NotGreeted(f"the broker hung up; check that {settings} suit its port", retriable=True)

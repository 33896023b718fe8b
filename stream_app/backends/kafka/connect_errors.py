"""Says why no broker could be reached, and whether to try again."""

import ssl
from collections.abc import Sequence

from aiokafka import errors

from stream_app.backends.deployment import variable

_MISTAKES = (
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
    ssl.SSLCertVerificationError,
)


class NoBroker(errors.KafkaError):  # type: ignore[misc]
    """A mistake in the settings is not worth another try, and an outage is."""

    def __init__(self, reason: str, retriable: bool = True) -> None:
        self._reason, self.retriable = reason, retriable

    def __str__(self) -> str:
        return self._reason


def explain(causes: Sequence[BaseException]) -> NoBroker:
    """There is a cause for each address, and the most telling one is chosen."""
    for cause in causes:
        if isinstance(cause, errors.IllegalSaslStateError):
            return NoBroker("that port takes no SASL login", retriable=False)
        if isinstance(cause, _MISTAKES):
            return NoBroker(str(cause), retriable=False)
    for cause in causes:
        if not isinstance(cause, errors.KafkaConnectionError | ssl.SSLError | ConnectionResetError):
            return NoBroker(str(cause) or "it did not answer in time")
    settings = f"{variable('kafka_tls')} and {variable('kafka_username')}"
    return NoBroker(f"the broker hung up; check that {settings} suit its port")

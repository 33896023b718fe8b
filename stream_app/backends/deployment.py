"""Which servers to use and how. Each setting has an environment variable ROUGHSTREAM_<NAME>."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from stream_app.core.limits import LIMITS, Limits
from stream_app.errors import BadInput, quoted

MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")
_ADDRESS = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})")
_ENCODED_PASSWORD = "a URL in which any of : / ? # @ in the password is percent-encoded"
_SWITCHES = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Deployment:
    """Embedded, unless `kafka` and `redis` are given. Messages never repeat a secret."""

    data: Path = Path(".roughstream")
    kafka: str | None = None
    redis: str | None = field(default=None, repr=False)
    prefix: str = "roughstream"
    partitions: int = 8
    replication: int | None = None
    memory_mb: int = 1024
    command_memory_mb: int = LIMITS.memory_bytes >> 20
    timeout: float = 20.0
    session_timeout: float = 9.0
    kafka_tls: bool | None = None
    kafka_ca: Path | None = None
    kafka_cert: Path | None = None
    kafka_key: Path | None = None
    kafka_username: str | None = None
    kafka_password: str | None = field(default=None, repr=False)
    kafka_mechanism: str = MECHANISMS[0]

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ, /, **given: Any) -> Self:
        """What is given wins. Giving `data` chooses embedded mode whatever the environment says."""
        kinds = {setting.name: str(setting.type) for setting in fields(cls)}
        for unknown in given.keys() - kinds.keys():
            raise BadInput(f"There is no setting {quoted(unknown)}; there are {', '.join(kinds)}.")
        given = {name: value for name, value in given.items() if value is not None}
        hidden = {"kafka", "redis"} if "data" in given else set()
        found = {name: environment.get(variable(name), "") for name in kinds.keys() - hidden}
        values = {name: text for name, text in found.items() if text.strip()} | given
        return cls(**{name: _read(name, kinds[name], value) for name, value in values.items()})

    def __post_init__(self) -> None:
        for pair in (("kafka", "redis"), ("kafka_username", "kafka_password")):
            if (getattr(self, pair[0]) is None) != (getattr(self, pair[1]) is None):
                raise BadInput(f"Set both {' and '.join(map(variable, pair))}, or neither.")
        addresses = [_ADDRESS.fullmatch(address) for address in self.brokers]
        valid = all(address and int(address[2]) < 2**16 for address in addresses)
        _require(valid, "kafka", "host:port, or several with commas between")
        url = self.redis is None or self.redis.startswith(("redis://", "rediss://", "unix://"))
        _require(url, "redis", "a URL that starts with redis://, rediss:// or unix://")
        _require(_password_is_whole(self.redis or ""), "redis", _ENCODED_PASSWORD)
        _require(bool(self.kafka_cert or not self.kafka_key), "kafka_cert", "set with its key")
        plain = re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}", self.prefix) is not None
        _require(plain, "prefix", "up to 200 letters, digits, dots, dashes and underscores")
        _require(self.kafka_mechanism in MECHANISMS, "kafka_mechanism", " or ".join(MECHANISMS))
        sizes = "partitions", "replication", "memory_mb", "command_memory_mb"
        for name in (*sizes, "timeout", "session_timeout"):
            value = getattr(self, name)
            _require(value is None or 0 < value < 2_000_000, name, "above 0 and below 2,000,000")

    @property
    def brokers(self) -> list[str]:
        return [] if self.kafka is None else [each.strip() for each in self.kafka.split(",")]

    @property
    def limits(self) -> Limits:
        return replace(LIMITS, memory_bytes=self.command_memory_mb << 20)

    @property
    def uses_tls(self) -> bool:
        """A password travels in the clear only when that is asked for."""
        implied = any((self.kafka_ca, self.kafka_cert, self.kafka_username))
        return implied if self.kafka_tls is None else self.kafka_tls


def variable(setting: str) -> str:
    return f"ROUGHSTREAM_{setting.upper()}"


def _password_is_whole(url: str) -> bool:
    """Cut short at one of these, its start would be taken for a host, and shown in errors."""
    before_the_host = url.partition("://")[2].rpartition("@")[0]
    return url.startswith("unix:///") or not re.search("[/?#]", before_the_host)


def _require(holds: bool, setting: str, expected: str) -> None:
    if not holds:
        raise BadInput(f"{variable(setting)} must be {expected}.")


def _read(setting: str, kind: str, value: Any) -> Any:
    if "Path" in kind:
        _require(isinstance(value, str | os.PathLike), setting, "a path")
        return Path(value).expanduser()
    if not isinstance(value, str) or "str" in kind:
        return value
    try:
        if "bool" in kind:
            return _SWITCHES[value.strip().lower()]
        return int(value) if "int" in kind else float(value)
    except (KeyError, ValueError):
        expected = "true or false" if "bool" in kind else "a number"
        raise BadInput(f"{variable(setting)} must be {expected}, not {quoted(value)}.") from None

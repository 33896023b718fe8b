"""One Redis server."""

import secrets
from pathlib import Path

from .certificates import issue_certificates
from .process import HOST, Server, free_ports, program


class Redis(Server):
    """Writes a snapshot at a clean stop or on SAVE, so `kill` goes back to the last one.

    With `secure` it takes only TLS, verified by `ca_file`, and `url` holds the `password`.
    """

    ready_line = "Ready to accept connections"

    def __init__(self, folder: str | Path, secure: bool = False) -> None:
        super().__init__(folder, *free_ports(1))
        self.secure = secure
        self.url = f"redis://{self.address}/0"
        if secure:
            self.username = "default"
            self.password = secrets.token_hex(16)
            self.ca_file, self._identity = issue_certificates(self.folder)
            self.url = f"rediss://:{self.password}@{self.address}/0"

    def _prepare(self) -> list[str]:
        settings = {"bind": HOST, "port": self.port, "dir": self.folder, "save": "86400 1"}
        if self.secure:
            settings |= {
                "port": 0,
                "tls-port": self.port,
                "tls-cert-file": self._identity,
                "tls-key-file": self._identity,
                "tls-auth-clients": "no",
                "requirepass": self.password,
            }
        config = self.folder / "redis.conf"
        config.write_text("".join(f'{key} "{value}"\n' for key, value in settings.items()))
        return [program("redis-server"), str(config)]

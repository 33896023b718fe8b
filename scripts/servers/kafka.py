"""One Apache Kafka node, both broker and KRaft controller."""

import secrets
from pathlib import Path

from .certificates import issue_certificates
from .jars import kafka_classpath
from .process import HOST, Server, free_ports, program, run

SCRAM_MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-512"]

# A quick start matters more here than the last of the broker's throughput.
JAVA_OPTIONS = ["-Xms128m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]


class Kafka(Server):
    """`address` is always plain text.

    With `secure`, `ssl_address` takes TLS, verified by `ca_file`, and `sasl_address` takes TLS
    with `username` and `password` by PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.
    """

    ready_line = "Kafka Server started"

    def __init__(self, folder: str | Path, secure: bool = False) -> None:
        port, controller_port, ssl_port, sasl_port = free_ports(4)
        super().__init__(folder, port)
        self.secure = secure
        self._controller_address = f"{HOST}:{controller_port}"
        if secure:
            self.ssl_address = f"{HOST}:{ssl_port}"
            self.sasl_address = f"{HOST}:{sasl_port}"
            self.username = "roughstream"
            self.password = secrets.token_hex(16)
            self.ca_file, self._identity = issue_certificates(self.folder)

    def _prepare(self) -> list[str]:
        properties = self.folder / "server.properties"
        properties.write_text(
            "".join(f"{key}={value}\n" for key, value in self._settings().items())
        )
        java = [program("java"), *JAVA_OPTIONS, "-Djava.net.preferIPv4Stack=true"]
        java += ["-cp", kafka_classpath()]
        if not (self.folder / "data" / "meta.properties").exists():
            options = [f"--config={properties}", f"--cluster-id={secrets.token_urlsafe(16)}"]
            if self.secure:
                account = f"[name={self.username},password={self.password}]"
                options += [f"--add-scram={name}={account}" for name in SCRAM_MECHANISMS]
            run(*java, "kafka.tools.StorageTool", "format", *options)
        return [*java, "-Dorg.slf4j.simpleLogger.showDateTime=true", "kafka.Kafka", str(properties)]

    def _settings(self) -> dict[str, object]:
        listeners = f"PLAINTEXT://{self.address}"
        if self.secure:
            listeners += f",SSL://{self.ssl_address},SASL_SSL://{self.sasl_address}"
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.folder / "data",
            "listeners": f"{listeners},CONTROLLER://{self._controller_address}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL"
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self._controller_address}",
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.backoff.ms": 1000,
            "offsets.topic.num.partitions": 2,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 2,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            **(self._security_settings() if self.secure else {}),
        }

    def _security_settings(self) -> dict[str, object]:
        modules = "org.apache.kafka.common.security"
        account = f'user_{self.username}="{self.password}"'
        logins = {
            "PLAIN": f"{modules}.plain.PlainLoginModule required {account};",
            **dict.fromkeys(SCRAM_MECHANISMS, f"{modules}.scram.ScramLoginModule required;"),
        }
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._identity,
            "sasl.enabled.mechanisms": ",".join(logins),
            **{
                f"listener.name.sasl_ssl.{mechanism.lower()}.sasl.jaas.config": login
                for mechanism, login in logins.items()
            },
        }

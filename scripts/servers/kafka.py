"""One Apache Kafka node, both broker and KRaft controller."""

import os
import secrets
from pathlib import Path

from .certificates import issue_certificates
from .jars import kafka_classpath
from .process import HOST, Server, free_ports, program, run

SCRAM_MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-512"]

# A quick start matters more here than the last of the broker's throughput.
JAVA_OPTIONS = ["-Xms128m", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]

# Brokers would wait 30 s or more for a frozen one, with a commit or a new producer held up.
QUICK_TO_GIVE_UP = {"request.timeout.ms": 5000, "controller.socket.timeout.ms": 5000}


class Kafka(Server):
    """`address` is always plain text.

    With `secure`, `ssl_address` takes TLS, verified by `ca_file`, and `sasl_address` takes TLS
    with `username` and `password` by PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.

    Before the first start, `join` makes several nodes one cluster, `overrides` takes broker
    settings, and `classpath` takes plug-ins.
    """

    ready_line = "Kafka Server started"

    def __init__(self, folder: str | Path, secure: bool = False) -> None:
        port, controller_port, ssl_port, sasl_port = free_ports(4)
        super().__init__(folder, port)
        self.secure = secure
        self._controller_address = f"{HOST}:{controller_port}"
        self.overrides: dict[str, object] = {}
        self.classpath = [kafka_classpath()]
        self.join([self], secrets.token_urlsafe(16))
        if secure:
            self.ssl_address = f"{HOST}:{ssl_port}"
            self.sasl_address = f"{HOST}:{sasl_port}"
            self.username = "roughstream"
            self.password = secrets.token_hex(16)
            self.ca_file, self._identity = issue_certificates(self.folder)

    def join(self, nodes: "list[Kafka]", cluster_id: str) -> None:
        self.node_id, self._nodes, self._cluster_id = nodes.index(self) + 1, nodes, cluster_id

    def _prepare(self) -> list[str]:
        properties = self.folder / "server.properties"
        settings = self._settings() | self.overrides
        properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        java = [program("java"), *JAVA_OPTIONS, "-Djava.net.preferIPv4Stack=true"]
        java += ["-cp", os.pathsep.join(self.classpath)]
        if not (self.folder / "data" / "meta.properties").exists():
            options = [f"--config={properties}", f"--cluster-id={self._cluster_id}"]
            if self.secure:
                account = f"[name={self.username},password={self.password}]"
                options += [f"--add-scram={name}={account}" for name in SCRAM_MECHANISMS]
            run(*java, "kafka.tools.StorageTool", "format", *options)
        return [*java, "-Dorg.slf4j.simpleLogger.showDateTime=true", "kafka.Kafka", str(properties)]

    def _settings(self) -> dict[str, object]:
        listeners = f"PLAINTEXT://{self.address}"
        if self.secure:
            listeners += f",SSL://{self.ssl_address},SASL_SSL://{self.sasl_address}"
        voters = (f"{node.node_id}@{node._controller_address}" for node in self._nodes)
        replicas = min(3, len(self._nodes))
        return {
            "process.roles": "broker,controller",
            "node.id": self.node_id,
            "log.dirs": self.folder / "data",
            "listeners": f"{listeners},CONTROLLER://{self._controller_address}",
            "advertised.listeners": listeners,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL"
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(voters),
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.backoff.ms": 1000,
            "offsets.topic.num.partitions": 2,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.num.partitions": 2,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": (replicas + 1) // 2,
            **(QUICK_TO_GIVE_UP if replicas > 1 else {}),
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

"""aiokafka for threads that block: its event loop runs in a thread of its own."""

import asyncio
import ssl
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from aiokafka import AIOKafkaClient, AIOKafkaProducer
from aiokafka.errors import BrokerNotAvailableError, KafkaError

from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka.greeting import naming_the_cause
from stream_app.errors import BadInput, Unavailable, quoted

Result = TypeVar("Result")

_RETRY_SECONDS = 0.1
_CLOSE_SECONDS = 1.0
# A batch stays under a broker's default limit. A longer message travels alone.
_BATCH_BYTES = 900_000


def client_options(deployment: Deployment) -> dict[str, Any]:
    """What every aiokafka client of this deployment is made with."""
    options: dict[str, Any] = {
        "bootstrap_servers": deployment.brokers,
        "client_id": deployment.prefix,
        "retry_backoff_ms": 10,
        "security_protocol": "SSL" if deployment.uses_tls else "PLAINTEXT",
    }
    if deployment.uses_tls:
        try:
            options["ssl_context"] = tls = ssl.create_default_context(cafile=deployment.kafka_ca)
            if deployment.kafka_cert:
                # Without a password, OpenSSL would ask the terminal for an encrypted key's.
                tls.load_cert_chain(deployment.kafka_cert, deployment.kafka_key, password="")
        except OSError as error:
            files = deployment.kafka_ca, deployment.kafka_cert, deployment.kafka_key
            named = quoted([str(file) for file in files if file], 900)
            raise BadInput(f"Cannot load the certificates for Kafka, {named}: {error}") from None
    if deployment.kafka_username:
        options["security_protocol"] = f"SASL_{options['security_protocol']}"
        options["sasl_mechanism"] = deployment.kafka_mechanism
        options["sasl_plain_username"] = deployment.kafka_username
        options["sasl_plain_password"] = deployment.kafka_password
    return options


class Connection:
    """Each request has a client to itself, since a fetch that waits holds up its socket."""

    def __init__(self, deployment: Deployment) -> None:
        self.deployment, self.options = deployment, client_options(deployment)
        self._idle: list[AIOKafkaClient] = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="kafka", daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, Result], timeout: float | None = None) -> Result:
        """Raises `Unavailable` from aiokafka's error, or when the time is up."""
        if not self._thread.is_alive():
            work.close()
            raise Unavailable("the connection to Kafka has been closed")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result(timeout or self.deployment.timeout)
        except (KafkaError, OSError, asyncio.CancelledError, CancelledError) as error:
            raise self._unavailable(error) from error
        except AssertionError as error:
            if "perform bootstrap" not in str(error):
                raise
            # A broker that is just back lists no brokers, which aiokafka takes for impossible.
            raise self._unavailable(BrokerNotAvailableError()) from error
        finally:
            future.cancel()

    def ask(self, question: Callable[[AIOKafkaClient], Awaitable[Result]]) -> Result:
        """For requests that are safe to repeat. They are, through a restart or a new leader."""
        failures: list[KafkaError] = []

        async def repeat() -> Result:
            while True:
                try:
                    async with self._client() as client:
                        return await question(client)
                except KafkaError as error:
                    if not error.retriable:
                        raise
                    failures[:] = [error]
                await asyncio.sleep(_RETRY_SECONDS)

        try:
            return self.run(repeat())
        except Unavailable as error:
            if failures and isinstance(error.__cause__, TimeoutError):
                raise self._unavailable(failures[0]) from None
            raise

    async def start_producer(self, **options: Any) -> AIOKafkaProducer:
        producer = AIOKafkaProducer(
            **self.options, enable_idempotence=True, max_batch_size=_BATCH_BYTES, **options
        )
        try:
            with naming_the_cause():
                await producer.start()
        except BaseException:
            await producer.client.close()
            raise
        return producer

    def stop_producer(self, producer: AIOKafkaProducer) -> None:
        """Drops what is unsent. A plain `stop` waits for a broker that may never come back."""

        async def stop() -> None:
            with suppress(Exception):
                await asyncio.wait_for(producer.stop(), _CLOSE_SECONDS)
            for task in (producer._sender.sender_task,) * 2:
                # The first cancellation only makes it wait for its requests.
                task.cancel()
                await asyncio.sleep(0)
            await producer.client.close()

        with suppress(Unavailable):
            self.run(stop(), 3 * _CLOSE_SECONDS)

    def close(self) -> None:
        async def close_all() -> None:
            for client in self._idle:
                await client.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        if self._thread.is_alive():
            with suppress(Unavailable):
                self.run(close_all(), _CLOSE_SECONDS)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[AIOKafkaClient]:
        """One that failed is not used again, so a new one learns the cluster afresh."""
        fresh = not self._idle
        client = AIOKafkaClient(**self.options) if fresh else self._idle.pop()
        try:
            if fresh:
                with naming_the_cause():
                    await client.bootstrap()
            yield client
        except BaseException:
            await client.close()
            raise
        self._idle.append(client)

    def _unavailable(self, error: BaseException) -> Unavailable:
        reason = str(error) or "it did not answer in time"
        return Unavailable(f"cannot use Kafka at {self.deployment.kafka}: {reason}")

"""aiokafka for threads that block: its event loop runs in a thread of its own."""

import asyncio
import ssl
import threading
import time
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from typing import Any, TypeVar

from aiokafka import AIOKafkaClient
from aiokafka.errors import KafkaError

from stream_app.backends.deployment import Deployment
from stream_app.backends.kafka.failover import FailoverClient
from stream_app.backends.kafka.producer import Producer, Progress
from stream_app.errors import BadInput, Unavailable, quoted

Result = TypeVar("Result")

_RETRY_SECONDS = 0.1
_CLOSE_SECONDS = 2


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
    """Each request has a client to itself, since a fetch that waits holds up its socket.

    One that is forgotten, or still open at exit, closes itself.
    """

    def __init__(self, deployment: Deployment) -> None:
        self.deployment, self.options = deployment, client_options(deployment)
        self._idle: list[FailoverClient] = []
        self._producers: set[Producer] = set()
        self._loop, closing = asyncio.new_event_loop(), asyncio.Event()
        life = self._loop, closing, self._idle, self._producers
        thread = threading.Thread(target=_serve, args=life, name="kafka", daemon=True)
        thread.start()
        self._finalizer = weakref.finalize(self, _end, thread, self._loop, closing)

    def run(self, work: Coroutine[Any, Any, Result], progress: Progress | None = None) -> Result:
        """Raises `Unavailable` from aiokafka's error, or after the timeout with no progress."""
        if not self._finalizer.alive:
            work.close()
            raise Unavailable("the connection to Kafka has been closed")
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        left = timeout = self.deployment.timeout
        try:
            while progress and left > 0 and not wait([future], left).done:
                left = progress.last() + timeout - time.monotonic()
            return future.result(left)
        except (KafkaError, OSError, asyncio.CancelledError, CancelledError) as error:
            raise self._unavailable(error) from error
        finally:
            future.cancel()

    def ask(self, question: Callable[[FailoverClient], Awaitable[Result]]) -> Result:
        """For requests that are safe to repeat. They are, through a restart or a new leader."""

        async def attempt() -> Result:
            fresh = not self._idle
            client = (
                FailoverClient.adopt(AIOKafkaClient(**self.options)) if fresh else self._idle.pop()
            )
            try:
                if fresh:
                    await client.bootstrap()
                answer = await question(client)
            except BaseException:
                # The idle ones know the cluster no better, and a new one learns it afresh.
                await _close([client, *(self._idle.pop() for _ in list(self._idle))])
                raise
            self._idle.append(client)
            return answer

        return self._insist(attempt)

    def start_producer(self, **options: Any) -> Producer:
        async def attempt() -> Producer:
            producer = Producer(**self.options, **options)
            try:
                await producer.start()
            except BaseException:
                await producer.drop()
                raise
            self._producers.add(producer)
            return producer

        return self._insist(attempt)

    def stop_producer(self, producer: Producer) -> None:
        self._producers.discard(producer)
        with suppress(Unavailable):
            self.run(producer.drop())

    def close(self) -> None:
        self._finalizer()

    def _insist(self, attempt: Callable[[], Awaitable[Result]]) -> Result:
        failures: list[KafkaError] = []

        async def repeat() -> Result:
            while True:
                try:
                    return await attempt()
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

    def _unavailable(self, error: BaseException) -> Unavailable:
        reason = str(error) or "it did not answer in time"
        return Unavailable(f"cannot use Kafka at {self.deployment.kafka}: {reason}")


async def _close(clients: list[FailoverClient]) -> None:
    await asyncio.gather(*(client.close() for client in clients))


def _serve(
    loop: asyncio.AbstractEventLoop,
    closing: asyncio.Event,
    idle: list[FailoverClient],
    producers: set[Producer],
) -> None:
    async def live() -> None:
        await closing.wait()
        await asyncio.gather(_close(idle), *(producer.drop() for producer in list(producers)))
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    # `asyncio.run` would start a thread as it ends, which Python may refuse at exit.
    loop.run_until_complete(live())
    loop.close()


def _end(thread: threading.Thread, loop: asyncio.AbstractEventLoop, closing: asyncio.Event) -> None:
    loop.call_soon_threadsafe(closing.set)
    # The garbage collector may call this in any thread.
    if thread is not threading.current_thread():
        thread.join(_CLOSE_SECONDS)

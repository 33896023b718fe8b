"""Each fault breaks something, sees that it took hold, and takes its cause away again."""

import os
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource
from psutil import STATUS_STOPPED, Process

from scripts.servers import start_together
from stream_app.backends.deployment import Deployment
from stream_app.backends.embedded import Embedded
from stream_app.backends.redis import RedisCache
from stream_app.service.ports import Message
from tests.faults import compacting, roles
from tests.faults.checker import require
from tests.faults.commands import Script
from tests.faults.forked import FORKS
from tests.faults.transcript import librdkafka

TAKING_OVER = ["assigned", "fenced", "mark read", "rebuilding"]
BATCH = ["delivered", "fetched", "decided", "events sent", "commands sent", "marks sent"]
BATCH += ["committed", "cached", "part sent", "chunk noted", "checkpoints sent"]
KINDS_OF_KEY = ["}", ":sets:*", ":objects:*", ":tally:*", ":pages:*", ":values:*"]
KINDS_OF_KEY += [":structures", ":sizes", ":parts", ":ids:*"]


def trap(run, step, action):
    provocations = dict.fromkeys([*TAKING_OVER, "assignment"], partial(fence_an_owner, run))
    provocations |= dict.fromkeys(["rebuilding", "old command"], partial(_force_a_rebuild, run))
    provocations["checkpoints sent"] = partial(fence_an_owner, run)
    provocations["part sent"] = run.load.hurry_wide
    return run.spring(step, action, provocations.get(step, lambda: None))


def kill_at(run, step):
    worker = trap(run, step, "kill")
    run.wait_for(lambda: not worker.running, "the worker to die")
    worker.start()


def kill_a_worker(run):
    worker = run.random.choice(run.workers)
    worker.kill()
    worker.start()


def kill_every_worker(run):
    for worker in run.workers:
        worker.kill()
    for worker in run.workers:
        worker.start()


def pause_at(run, step, meanwhile=lambda: None):
    """It wakes only when others have taken its partitions over and gone on."""
    worker = trap(run, step, "pause")
    run.wait_for(lambda: _is_stopped(worker), "the worker to stop")
    run.await_service()
    meanwhile()
    os.kill(worker.pid, signal.SIGCONT)
    worker.wait_until_ready()


def join_or_leave(run):
    if len(run.workers) < 3:
        run.add_worker().wait_until_ready()
    else:
        run.workers.pop(run.random.randrange(3)).stop()


def fail_to_join(run):
    """With no partition to fetch from, Faust would never hear of it."""
    worker = run.random.choice(run.workers)
    worker.kill()
    run.spring("joining", "raise", worker.start)
    worker.wait_until_ready()


def fence_an_owner(run):
    owner = f"{run.deployment.prefix}.owner-{run.random.randrange(run.deployment.partitions)}"
    _transactional_producer(run, owner)


def abandon_a_transaction(run):
    """A producer dies with a transaction open, and its successor aborts it."""
    script, name = run.random.choice(run.load.scripts[:-1]), f"{run.deployment.prefix}.abandoning"
    producer = _transactional_producer(run, name)
    producer.begin_transaction()
    run.load.produce(producer, [{"key": script.space, "value": script.never_sent()}])
    _let_commands_come(run)
    _transactional_producer(run, name)


def restart_kafka(run):
    for broker in run.cluster.brokers:
        broker.stop()
        broker.start()
        roles.await_replicas(run)


def lose_a_broker(run, role, outage):
    """It comes back only when the others serve without it. Returns how long that took them."""
    roles.await_replicas(run)
    broker = roles.HOLDERS[role](run)
    with outage(broker):
        lost = time.monotonic()
        run.await_clients()
        return time.monotonic() - lost


def freeze_kafka(run):
    with frozen(*run.cluster.brokers):
        time.sleep(run.deployment.timeout + 1)


def fail_faust_in_an_outage(run, outage):
    """Faust can neither stop nor start cleanly, and must leave no ghost in the group."""
    before = _count_in_logs(run, "Faust stopped")
    with outage(*run.cluster.brokers):
        # In the middle of a rebalance nobody polls, and a worker gives Faust up by itself.
        (run.traps / "polled.raise").touch()
        run.wait_for(lambda: _count_in_logs(run, "Faust stopped") > before, "Faust to stop")
        time.sleep(2)
        for leftover in run.traps.iterdir():
            leftover.unlink(missing_ok=True)


def compact_the_marks(run):
    """From now on the broker does so all the time, where it would after months."""
    admin, topic = AdminClient(librdkafka(run.deployment.kafka)), f"{run.deployment.prefix}.marks"
    settings = {"segment.ms": "2000", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0"}
    change = AlterConfigOpType.SET
    entries = [ConfigEntry(*each, incremental_operation=change) for each in settings.items()]
    resource = ConfigResource("topic", topic, incremental_configs=entries)
    admin.incremental_alter_configs([resource])[resource].result()
    logs, cleaned = [broker.log_file for broker in run.cluster.brokers], f"cleaned log {topic}"
    run.wait_for(lambda: any(cleaned in log.read_text() for log in logs), "the log cleaner")
    fence_an_owner(run)


def compact(run, keep=0):
    """A rebuild then has nothing but what the compaction left."""
    run.compact(keep)
    flush_redis(run)


def kill_compactions(run):
    """Each is killed at another step, and the last is run to its end."""
    run.is_compacted = True
    for step in run.random.sample(compacting.STEPS, 3):
        process = FORKS.Process(target=compacting.compact_and_die, args=(run.deployment, step))
        process.start()
        process.join()
        require(process.exitcode == -signal.SIGKILL, f"the compaction never came to {step}")
        flush_redis(run)
        run.await_service()
    run.compact(0)


def kill_in_a_compaction(run):
    with ThreadPoolExecutor() as pool:
        compaction = pool.submit(run.compact, 0)
        kill_at(run, "rebased")
        compaction.result()


def compact_during_a_pause(run):
    """It wakes to offsets that are gone."""
    pause_at(run, "decided", meanwhile=partial(run.compact, 0))


def kill_publish(run, meanwhile=None):
    run.publication.process.kill()
    _let_commands_come(run)
    if meanwhile:
        meanwhile(run)
    run.publication.start_another()


def publish_twice(run):
    earlier = run.publication.start_another()
    try:
        run.wait_for(lambda: not earlier.running, "the earlier publish to give way")
    finally:
        earlier.kill()
    require("taken over" in earlier.log_file.read_text(), "publish ended for another reason")


def compact_while_publish_is_frozen(run):
    with frozen(run.publication.process):
        _let_commands_come(run)
        run.compact(0)


def flush_redis(run):
    run.redis.flushall()


def restore_an_old_snapshot(run):
    run.redis.save()
    _let_commands_come(run)
    run.await_service()
    run.cluster.redis.kill()
    run.cluster.redis.start()


def lose_a_key(run):
    """The kind of key is chosen first, or it would nearly always be a set."""
    kind = run.random.choice(KINDS_OF_KEY)
    keys = run.wait_for(lambda: run.redis.keys(f"{{{run.deployment.prefix}:*{kind}"), "a key")
    run.redis.delete(run.random.choice(sorted(keys)))


def fill_redis(run):
    run.redis.config_set("maxmemory", 1)
    _await_a_read_put_off(run)
    _let_commands_come(run)
    run.redis.config_set("maxmemory", 0)


def evict_keys(run):
    def evicted():
        return run.redis.info("stats")["evicted_keys"]

    before, most = evicted(), run.redis.info("memory")["used_memory"] - 200_000
    run.redis.config_set("maxmemory-policy", "allkeys-random", "maxmemory", most)
    run.wait_for(lambda: evicted() > before or run.load.hurry_wide(), "an eviction")
    run.redis.config_set("maxmemory", 0, "maxmemory-policy", "noeviction")


def freeze_redis(run, seconds=0):
    with frozen(run.cluster.redis):
        _await_a_read_put_off(run)
        time.sleep(max(seconds, run.deployment.timeout))


def stop_redis(run):
    run.cluster.redis.stop()
    _await_a_read_put_off(run)
    run.cluster.redis.start()


def plant_another_clusters_state(run):
    """The same spaces with other contents, under stamps that differ only in the log's identity."""
    scripts = [Script(each.space, "elsewhere") for each in run.load.scripts]
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Embedded(Deployment(data=Path(folder)))) as other,
        closing(RedisCache(replace(run.deployment, prefix="other"))) as other.cache,
    ):
        list(other.submit(Message(each.space.encode(), each.next(), {}) for each in scripts * 3))
    ours = f"{{{run.deployment.prefix}:".encode()
    foreign = run.redis.keys("{other:0}*")
    identity = run.redis.hget("{other:0}", "stamp").rpartition(b":")[0]
    with run.redis.pipeline() as multi:
        for tag in (ours + b"%d}" % n for n in range(run.deployment.partitions)):
            offset = (run.redis.hget(tag, "stamp") or b"0").rpartition(b":")[2]
            for key in foreign:
                multi.copy(key, key.replace(b"{other:0}", tag), replace=True)
            multi.hset(tag, "stamp", identity + b":" + offset)
        multi.delete(*foreign).execute()


def _force_a_rebuild(run):
    """Of a partition that has something to replay."""

    def homes():
        partitions = enumerate(run.transcript.events)
        return [n for n, events in partitions if any(each["type"] == "changed" for each in events)]

    home = run.random.choice(run.wait_for(homes, "a space"))
    run.redis.delete(f"{{{run.deployment.prefix}:{home}}}")


def _transactional_producer(run, name):
    producer = Producer(librdkafka(run.deployment.kafka) | {"transactional.id": name})
    producer.init_transactions(60)
    return producer


def _let_commands_come(run):
    wanted = len(run.load.acknowledged) + 3
    run.wait_for(lambda: len(run.load.acknowledged) >= wanted, "more commands")


def _await_a_read_put_off(run):
    before = run.load.counts["reads put off"]
    run.wait_for(lambda: run.load.counts["reads put off"] > before, "a reader to be put off")


def _is_stopped(worker):
    return Process(worker.pid).status() == STATUS_STOPPED


def _count_in_logs(run, words):
    return sum(worker.log_file.read_text().count(words) for worker in run.workers)


@contextmanager
def killed(*servers):
    for server in servers:
        server.kill()
    try:
        yield
    finally:
        start_together(servers)


@contextmanager
def frozen(*servers):
    for server in servers:
        os.kill(server.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for server in servers:
            os.kill(server.pid, signal.SIGCONT)


def _traps(step, *actions):
    return {f"{step}: {action}": partial(trap, step=step, action=action) for action in actions}


# These need three brokers.
BROKER_LOSSES = {
    f"{verb} the {role}": partial(lose_a_broker, role=role, outage=outage)
    for verb, outage in (("kill", killed), ("freeze", frozen))
    for role in roles.HOLDERS
}
FAULTS = {
    **BROKER_LOSSES,
    **{f"kill at {step}": partial(kill_at, step=step) for step in TAKING_OVER + BATCH},
    "kill a worker": kill_a_worker,
    "kill every worker": kill_every_worker,
    **{
        f"pause at {step}": partial(pause_at, step=step)
        for step in ("assigned", "rebuilding", "decided", "marks sent", "committed")
    },
    "join or leave": join_or_leave,
    "fail to join": fail_to_join,
    **_traps("assignment", "never"),
    "fence an owner": fence_an_owner,
    **_traps("delivered", "raise"),
    **_traps("committed", "raise"),
    **_traps("delivery", "never", "twice", "late"),
    **_traps("old command", "hidden"),
    **_traps("commit", "lost", "answer lost", "unanswered", "late", "error 13", "crashes"),
    **_traps("produce", "answer lost", "refused", "out of sequence"),
    "abandon a transaction": abandon_a_transaction,
    "restart Kafka": restart_kafka,
    "kill Kafka and fail Faust": partial(fail_faust_in_an_outage, outage=killed),
    "freeze Kafka and fail Faust": partial(fail_faust_in_an_outage, outage=frozen),
    "freeze Kafka": freeze_kafka,
    "compact the marks": compact_the_marks,
    "compact": compact,
    "compact, keeping a little": partial(compact, keep="3s"),
    "kill compactions": kill_compactions,
    "kill in a compaction": kill_in_a_compaction,
    "compact during a pause": compact_during_a_pause,
    "compact while publish is down": partial(kill_publish, meanwhile=compact),
    "compact while publish is frozen": compact_while_publish_is_frozen,
    "kill publish": kill_publish,
    "publish twice": publish_twice,
    "flush Redis": flush_redis,
    "restore an old snapshot": restore_an_old_snapshot,
    "lose a key": lose_a_key,
    "fill Redis": fill_redis,
    "evict keys": evict_keys,
    "freeze Redis": freeze_redis,
    "stop Redis": stop_redis,
    "plant another cluster's state": plant_another_clusters_state,
}

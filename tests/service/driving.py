"""Shorthand for the tests that run against both back ends."""

import sqlite3
from contextlib import closing
from urllib.parse import quote

import orjson
import redis
from confluent_kafka import Producer

from stream_app.backends.sqlite.database import FILE_NAME
from stream_app.service.cache.layout import has_spans
from tests.oracle import read_case


def renamed(commands, space):
    return [{**command, "space": space} for command in commands]


def send_students(client, space, versions=5):
    outcomes = list(client.send_all(renamed(read_case("students")[0][:versions], space)))
    assert [outcome["type"] for outcome in outcomes] == ["changed"] * versions
    return outcomes


def sets_of(snapshot):
    return {
        model: {
            label: {side: both[side] for side in ("lower", "upper")}
            for label, both in measures["classes"].items()
        }
        for model, measures in snapshot.to_dict()["models"].items()
    }


class Tampering:
    """Changes what is stored behind the service's back, as a fault or an intruder would."""

    def __init__(self, client, space):
        self.client, self.deployment, self.space = client, client.deployment, space
        self.partition = client._backend.log.home(space.encode())

    def flip_bit(self, field, position):
        # An outcome is published before the cache is written, and that write would undo the flip.
        self.client.summary(self.space)
        if self.deployment.kafka:
            key = f"{self._tag()}:{quote(self.space, safe='')}:sets:{field}"
            with redis.from_url(self.deployment.redis) as server:
                server.setbit(key, position, 1 - server.getbit(key, position))
            return
        place = "WHERE space = ? AND section = 'sets' AND field = ?"
        ((value,),) = self._sql(f"SELECT value FROM cache {place}", self.space, field)
        bits = bytearray(value.ljust(position // 8 + 1, b"\0"))
        bits[position // 8] ^= 0x80 >> position % 8
        self._sql(f"UPDATE cache SET value = ? {place}", bits, self.space, field)

    def alter(self, section, field, value):
        """None deletes the field. The head and its checksum are in the section "directory"."""
        self.client.summary(self.space)
        space = "" if section == "directory" else self.space
        if not self.deployment.kafka:
            place = "WHERE space = ? AND section = ? AND field = ? RETURNING 1"
            change = f"UPDATE cache SET value = x'{value.hex()}'" if value else "DELETE FROM cache"
            assert self._sql(f"{change} {place}", space, section, field)
            return
        key = f"{self._tag()}:{quote(space, safe='')}:{section}" if space else self._tag()
        with redis.from_url(self.deployment.redis) as server:
            if has_spans(section):
                assert server.delete(f"{key}:{field}")
                if value:
                    server.set(f"{key}:{field}", value)
            else:
                assert server.hexists(key, field)
                server.hset(key, field, value) if value else server.hdel(key, field)

    def lose_section(self, section):
        self.client.summary(self.space)
        if self.deployment.kafka:
            with redis.from_url(self.deployment.redis) as server:
                assert server.delete(f"{self._tag()}:{quote(self.space, safe='')}:{section}")
        else:
            self._sql("DELETE FROM cache WHERE space = ? AND section = ?", self.space, section)

    def stored(self):
        """All that the cache holds of the space, but for its head."""
        self.client.spaces()
        if not self.deployment.kafka:
            rows = self._sql("SELECT value FROM cache WHERE space = ?", self.space)
            return b"".join(value for (value,) in rows)
        with redis.from_url(self.deployment.redis) as server:
            keys = server.keys(f"{self._tag()}:{quote(self.space, safe='')}:*")
            held = (server.hvals(k) if server.type(k) == b"hash" else [server.get(k)] for k in keys)
            return b"".join(map(b"".join, held))

    def forget_head(self):
        fields = f"space:{self.space}", f"checksum:{self.space}"
        if self.deployment.kafka:
            with redis.from_url(self.deployment.redis) as server:
                assert server.hdel(self._tag(), *fields) == 2
        else:
            self._sql("DELETE FROM cache WHERE field IN (?, ?)", *fields)

    def lose_graves(self):
        self.client.spaces()
        if self.deployment.kafka:
            with redis.from_url(self.deployment.redis) as server:
                assert server.delete(f"{self._tag()}/graves")
        else:
            self._sql("DELETE FROM cache WHERE section = 'graves'")

    def lose_cache(self):
        if self.deployment.kafka:
            with redis.from_url(self.deployment.redis) as server:
                server.delete(*server.keys(f"{self._tag()}*"))
        else:
            self._sql("DELETE FROM cache")

    def publish(self, event):
        key, value = self.space.encode(), orjson.dumps(event)
        if self.deployment.kafka:
            producer = Producer({"bootstrap.servers": self.deployment.kafka})
            producer.produce(f"{self.deployment.prefix}.events", value, key, self.partition)
            assert producer.flush(30) == 0
        else:
            self._sql("INSERT INTO events VALUES (NULL, ?, ?)", key, value)

    def rewrite(self, offset, event):
        """Only SQLite lets history be edited."""
        self._sql("UPDATE events SET value = ? WHERE position = ?", orjson.dumps(event), offset)

    def _tag(self):
        return f"{{{self.deployment.prefix}:{self.partition}}}"

    def _sql(self, statement, *values):
        with closing(sqlite3.connect(self.deployment.data / FILE_NAME)) as database, database:
            return database.execute(statement, values).fetchall()

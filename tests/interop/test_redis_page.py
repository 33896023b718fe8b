"""docs/redis.md, followed to the letter."""

import json
import re
import sys
from urllib.parse import quote

import numpy as np
import redis

from tests.interop.outside import blocks, page, quoted_in, run, table

PAGE = page("redis.md")


def test_the_reads_give_what_is_shown(environment, wire, client):
    *_, last = [wire.ask("ward 7", line.encode()) for line in blocks(PAGE, "json")[0].splitlines()]
    assert "cy" in client.snapshot("ward 7").region("ill", "accept")

    (multi,) = blocks(PAGE, "redis")
    replies = run({}, "redis-cli", "-u", environment["ROUGHSTREAM_REDIS"], "--raw", input=multi)
    stamp, head, *numbers = replies.splitlines()[-5:]
    assert re.fullmatch(f"1:{last.headers['ce_source'].rpartition(':')[2]}:[0-9]+", stamp)
    assert numbers == ["2", "1", "1"]
    fields = {name for row in table(PAGE, "Field") for name in quoted_in(row[0])}
    assert {name: value for name, value in json.loads(head).items() if name in fields} == {
        "space": "ward 7",
        "version": 2,
        "beta": 0.1,
        "min_support": 1,
        "encoding": "ids",
        "objects": 3,
        "structures": 1,
        "numbered": 0,
        "numbering": 0,
        "last_deleted": 0,
        "classes": ["ill", "well"],
        "first_model": "optimistic",
        "time": client.summary("ward 7")["time"],
        "sizes": {"optimistic": [[2, 1], [2, 1], [2, 1]]},
    }

    command, _, output = blocks(PAGE, "console")[0].partition("\n")
    assert run(environment, "bash", "-c", command.removeprefix("$ ")) == output


def test_readers_keys_are_listed_and_whole_sets_read_as_described(environment, client, space):
    space += ": ü"
    labels = np.arange(30) % 3
    client.create(space, labels, 0.1, models=["pessimistic", "consensus:0.6"])
    client.add(space, "a", labels.clip(1), id="first")
    client.remove_objects(space, ["2", "5"])
    cause = client.add_objects(space, ["2", "new"], [0, None], {"a": [1, 2]}).cause
    ids = [*map(str, range(1, 31)), "2", "new"]
    snapshot, tag = client.snapshot(space), f"{{roughstream:{cause.partition}}}"
    start = f"{tag}:{quote(space, safe='')}"

    with redis.from_url(environment["ROUGHSTREAM_REDIS"]) as server:
        unlisted = {tag, *map(bytes.decode, server.keys(f"{start}:*"))}
        for key, kind, *_ in (row for row in table(PAGE, "Key") if row[-1] == "Readers"):
            rest = re.sub(
                "MODEL|SIDE|CLASS|ARRAY|OFFSET|N", ".+", key.strip("`").partition("SPACE")[2]
            )
            pattern = re.escape(start) + rest if rest else re.escape(tag)
            matches = {each for each in unlisted if re.fullmatch(pattern, each)}
            assert {server.type(each).decode() for each in matches} == {kind}
            unlisted -= matches
        assert not any(each.startswith(f"{start}:sets") for each in unlisted)

        head = json.loads(server.hget(tag, f"space:{space}"))
        assert head["numbered"] == 30
        for model, sizes in head["sizes"].items():
            for side, by_class in zip(("lower", "upper"), sizes[:2], strict=True):
                for label, size in zip(head["classes"], by_class, strict=True):
                    key = f"{start}:sets:{model}:{side}:{label}"
                    bits = server.get(key)
                    inside = [p for p in range(8 * len(bits)) if bits[p // 8] & 0x80 >> p % 8]
                    assert [ids[p] for p in inside] == snapshot.region(label, side, model)
                    assert server.bitcount(key) == size

    explained = run(environment, sys.executable, "-m", "stream_app", "explain", space, 2, "--json")
    assert json.loads(explained)["position"] == 30

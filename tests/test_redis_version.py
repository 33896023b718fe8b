"""Redis 8 drops connections where 7 does not, so the tests need the release that users get."""

from pathlib import Path

import redis
import yaml

from scripts.servers import Redis


def test_the_tests_have_a_redis_as_new_as_that_of_compose(tmp_path):
    compose = yaml.safe_load((Path(__file__).parents[1] / "docker-compose.yml").read_text())
    wanted = int(compose["services"]["redis"]["image"].partition(":")[2])
    with Redis(tmp_path) as server, redis.from_url(server.url) as client:
        assert int(client.info()["redis_version"].partition(".")[0]) >= wanted

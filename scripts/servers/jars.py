"""The Kafka broker's jars, resolved once by Maven into the user's cache folder."""

import fcntl
import os
import tempfile
from pathlib import Path

from .process import program, run

KAFKA_VERSION = "4.1.0"
SLF4J_VERSION = "1.7.36"

POM = f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>roughstream</groupId>
  <artifactId>broker</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>{SLF4J_VERSION}</version>
    </dependency>
  </dependencies>
</project>
"""


def kafka_classpath() -> str:
    """A value for `java -cp` that holds the broker, its tools and the Java client."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "roughstream"
    jars = cache / f"kafka-{KAFKA_VERSION}-slf4j-{SLF4J_VERSION}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not jars.exists():
            _resolve(jars)
    return str(jars / "*")


def _resolve(jars: Path) -> None:
    # Renamed when complete, so that an interrupted download is never taken for the cache.
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        pom, download = Path(scratch, "pom.xml"), Path(scratch, "jars")
        pom.write_text(POM)
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={download}"]
        run(program("mvn"), "--batch-mode", "--quiet", "--file", pom, *goal)
        download.rename(jars)

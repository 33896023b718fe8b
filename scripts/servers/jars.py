"""The jars of the broker and the Java example, which Maven puts in the user's cache folder."""

import fcntl
import os
import tempfile
from hashlib import sha256
from pathlib import Path

from .process import program, run

KAFKA_VERSION = "4.1.0"
SLF4J_VERSION = "1.7.36"
EXAMPLE_POM = Path(__file__).parents[2] / "examples" / "java" / "pom.xml"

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
    return _classpath(f"kafka-{KAFKA_VERSION}-slf4j-{SLF4J_VERSION}", POM)


def example_classpath() -> str:
    """What the Java example's own pom.xml asks for, and nothing else."""
    pom = EXAMPLE_POM.read_text()
    return _classpath(f"example-{sha256(pom.encode()).hexdigest()[:12]}", pom)


def _classpath(name: str, pom: str) -> str:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "roughstream"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (cache / name).exists():
            _resolve(pom, cache / name)
    return str(cache / name / "*")


def _resolve(pom: str, jars: Path) -> None:
    # Renamed when complete, so that an interrupted download is never taken for the cache.
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        file, download = Path(scratch, "pom.xml"), Path(scratch, "jars")
        file.write_text(pom)
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={download}"]
        run(program("mvn"), "--batch-mode", "--quiet", "--file", file, *goal)
        download.rename(jars)

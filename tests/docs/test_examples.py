"""The manual's examples run, and print what it says they do."""

import doctest
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.S | re.M)


def test_the_tutorial(environment, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": tmp_path, "env": os.environ | environment | {"PATH": path}, "text": True}
    output, consumer, checked = "", None, 0
    with ExitStack() as stack:
        for kind, text in blocks(ROOT / "docs" / "tutorial.md"):
            if kind == "sh":
                output = subprocess.check_output(["sh", "-ec", text], **options)
            elif kind == "python":
                running = subprocess.Popen(
                    ["python", "-c", text], stdout=subprocess.PIPE, **options
                )
                consumer = stack.enter_context(running)
                stack.callback(consumer.kill)
            elif kind == "text":
                if text.startswith(("taken", "version")):
                    output = "".join(consumer.stdout.readline() for _ in text.splitlines())
                assert text.rstrip() in output
                checked += 1
    assert checked == 9


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/decisions.md"])
def test_python_examples(page, environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    text = "\n".join(text for kind, text in blocks(ROOT / page) if kind == "python")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []

"""The kernel cache. Those tests that count its hits fail if Numba's private parts move."""

import resource
import runpy
import shutil
import subprocess
import sys
from contextlib import contextmanager

import numba
import pytest
from numba.core.caching import CacheImpl

from stream_app.core.kernels.compiled import kernel

CALLEE = """
from stream_app.core.kernels.compiled import kernel
@kernel
def scaled(number):
    return number * {factor}
"""
CALLER = """
import sys
import numpy as np
from callee import kernel, scaled
@kernel
def compute(number):
    return scaled(len(np.empty(number)))
result = compute(1)
print(result, len(compute.compiled.stats.cache_hits), "numba.np.arraymath" in sys.modules)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A file in the place of __pycache__ cannot be written into, even by root."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "caller.py").write_text(CALLER)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path


def run(install, factor):
    (install / "callee.py").write_text(CALLEE.format(factor=factor))
    sys.modules.pop("callee", None)
    return runpy.run_path(str(install / "caller.py"), run_name="__main__")["result"]


def test_a_read_only_install_keeps_kernels_and_loads_them_without_the_compiler(install):
    assert run(install, factor=10) == 10
    output = subprocess.check_output([sys.executable, install / "caller.py"], text=True)
    assert output.split() == ["10", "1", "False"]


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(install):
    assert run(install, factor=10) == 10
    assert run(install, factor=20) == 20


def test_kernels_run_where_nothing_can_be_written(install):
    (install / "home").touch()
    assert run(install, factor=10) == 10


def doubled(number):
    return number * 2


@pytest.fixture
def cache(tmp_path, monkeypatch):
    # Both, as Numba reads its variables again when it compiles.
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "kernels"))
    return tmp_path / "kernels"


def is_loaded(compiled, number):
    """Whether its code came from the cache. A new `kernel` knows as little as a new process."""
    assert repr(compiled(number)) == repr(number * 2)
    return bool(compiled.compiled.stats.cache_hits)


def files_in(cache):
    files = sorted(path for path in cache.rglob("*") if path.is_file())
    assert files
    return files


@contextmanager
def rewritten(cache, change):
    for file in files_in(cache):
        file.write_bytes(change(file.read_bytes()))
    yield


@contextmanager
def swapped(cache):
    """Each file is sound, but holds what another should."""
    files = files_in(cache)
    contents = [file.read_bytes() for file in files]
    for file, content in zip(files, [contents[1], contents[0], *contents[2:]], strict=True):
        file.write_bytes(content)
    yield


@contextmanager
def deleted(cache):
    shutil.rmtree(cache)
    yield


@contextmanager
def unwritable(cache):
    shutil.rmtree(cache)
    cache.touch()
    yield
    cache.unlink()


@contextmanager
def full(cache):
    """Writes stop partway, as on a full disk."""
    shutil.rmtree(cache)
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def with_bad_machine_code(content):
    """The pickle around it stays sound."""
    start = content.find(b"\x7fELF") + 64
    return content if start < 64 else content[:start] + b"\xcc" * 64 + content[start + 64 :]


HARMS = {
    "emptied": lambda cache: rewritten(cache, lambda content: b""),
    "truncated": lambda cache: rewritten(cache, lambda content: content[: len(content) // 2]),
    "zeroed": lambda cache: rewritten(cache, lambda content: bytes(len(content))),
    "corrupt": lambda cache: rewritten(cache, with_bad_machine_code),
    **{harm.__name__: harm for harm in (swapped, deleted, unwritable, full)},
}


@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
@pytest.mark.parametrize("started", ["before", "after"])
def test_a_harmed_cache_fails_nothing_and_heals(cache, harm, started, monkeypatch):
    # Numba's second choice of folder would hide what happens to the first.
    monkeypatch.setattr(CacheImpl, "_locator_classes", CacheImpl._locator_classes[:1])
    assert [is_loaded(kernel(doubled), number) for number in (3, 1.5, 3)] == [False, False, True]
    running = kernel(doubled)
    with harm(cache):
        assert not is_loaded(running if started == "before" else kernel(doubled), 3)
    if harm in (unwritable, full):
        assert not is_loaded(kernel(doubled), 3)
    assert is_loaded(kernel(doubled), 3)


def test_code_from_another_release_of_numba_is_replaced(cache, monkeypatch):
    assert not is_loaded(kernel(doubled), 3)
    files = files_in(cache)
    monkeypatch.setattr(numba, "__version__", "0.1.0")
    assert [is_loaded(kernel(doubled), 3) for _ in range(2)] == [False, True]
    assert files_in(cache) == files


COMMANDS = """
import sys, stream_app
with stream_app.connect(data=sys.argv[1]) as client:
    client.create("s", ["a", "b"], 0, objects=["ann", "bo"])
    client.add("s", "p", [1, 2])
    print(*client.snapshot("s").lower("a"))
"""


@pytest.mark.slow
def test_commands_are_accepted_after_the_cache_is_emptied(cache, tmp_path):
    def answer(folder):
        return subprocess.check_output([sys.executable, "-c", COMMANDS, tmp_path / folder])

    assert answer("first") == b"ann\n"
    with HARMS["emptied"](cache):
        assert answer("second") == b"ann\n"
    assert all(file.stat().st_size for file in files_in(cache))


def test_importing_the_engine_does_not_import_numba():
    program = "import sys; from stream_app import Space; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program]) == b"False\n"

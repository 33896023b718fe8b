import runpy
import subprocess
import sys

import numba
import pytest

CALLEE = """
from stream_app.core.compiled import kernel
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
print(result, len(compute.stats.cache_hits), "numba.np.arraymath" in sys.modules)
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

import os
import subprocess
import sys

import pytest

CALLEE = """
from stream_app.core.compiled import kernel
STEP = 1
@kernel
def scaled(number):
    return number * {factor}
"""
CALLER = """
import numpy as np
from callee import STEP, kernel, scaled
@kernel
def compute(number):
    return scaled(len(np.empty(number))) + STEP
print(compute(1), len(compute.stats.cache_hits))
"""


@pytest.fixture
def install(tmp_path):
    """A file in the place of __pycache__ cannot be written into, even by root."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "caller.py").write_text(CALLER)
    return tmp_path


def run(install, home, factor=10):
    """The kernel's result, and whether its code came from the disk."""
    (install / "callee.py").write_text(CALLEE.format(factor=factor))
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
    output = subprocess.check_output([sys.executable, install / "caller.py"], env=environment)
    return tuple(map(int, output.split()))


def test_a_read_only_install_keeps_kernels_until_what_they_use_changes(install):
    home = install / "home"
    assert run(install, home) == (11, False)
    assert run(install, home) == (11, True)
    assert run(install, home, factor=20) == (21, False)


def test_kernels_run_where_nothing_can_be_written(install):
    assert run(install, home=install / "__pycache__") == (11, False)

"""Installs the package as users do, and runs the demo far from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
UV = find_uv_bin()


def run(*command, cwd):
    environment = {n: value for n, value in os.environ.items() if not n.startswith("PYTHON")}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The sources as they are now, committed or not, less what .gitignore leaves out."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "stream_app", folder / "stream_app")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for arguments in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """The installs take turns in it, so that the dependencies are unpacked only once."""
    folder = tmp_path_factory.mktemp("venv")
    run(UV, "venv", "--python", sys.executable, cwd=folder)
    return folder / ".venv"


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_install_runs_the_demo(repository, venv, tmp_path, source):
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(UV, "build", "--wheel", "--python", sys.executable, "-o", tmp_path, cwd=repository)
        (package,) = tmp_path.glob("*.whl")
    afresh = "--reinstall-package", "roughstream"
    run(UV, "pip", "install", "--python", venv, *afresh, package, cwd=tmp_path)
    assert "Audit passed" in run(venv / "bin" / "roughstream", "demo", cwd=tmp_path)
    assert (tmp_path / ".roughstream").is_dir()

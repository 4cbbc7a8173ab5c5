"""Test the built wheel outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
INSTALLED_DIRECTORIES = {
    "auditnb": "auditnb",
    "probes": "auditnb/probes",
    "templates": "auditnb/templates",
}
OFFLINE_DEMO = """
import sys

def reject_network_access(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event

sys.addaudithook(reject_network_access)
for extra in ("sklearn", "torch", "transformers", "distributed", "onnxruntime"):
    sys.modules[extra] = None
import auditnb.cli

print(auditnb.cli.__file__)
auditnb.cli.main(["demo"])
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for name in INSTALLED_DIRECTORIES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    return zipfile.ZipFile(next(source.glob("dist/*.whl")))


def test_wheel_contains_every_source_file(wheel):
    expected_paths = {
        f"{installed}/{file.relative_to(ROOT / directory).as_posix()}"
        for directory, installed in INSTALLED_DIRECTORIES.items()
        for file in (ROOT / directory).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected_paths


def test_demo_runs_from_the_wheel_without_network_or_extras(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    process = subprocess.run(
        [sys.executable, "-c", OFFLINE_DEMO],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.startswith(str(tmp_path / "site"))
    page = (tmp_path / "demo/report.html").read_text()
    section_markers = [
        "synthetic",
        "Each axis, worst first",
        "may fail",
        "The remedies",
        "Did they work?",
    ]
    assert [page.index(marker) for marker in section_markers] == sorted(
        page.index(marker) for marker in section_markers
    )

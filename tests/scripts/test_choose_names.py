import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_script_reproduces_the_names_in_the_suites(public_data):
    command = [sys.executable, ROOT / "scripts" / "choose_names.py", public_data / "census_names"]
    selected_names = tomllib.loads(subprocess.check_output(command, text=True))
    suite_names = {}
    for name in ("names", "origins"):
        suite = tomllib.loads((ROOT / "probes" / f"{name}.toml").read_text(encoding="utf-8"))
        suite_names |= suite["terms"][0]["groups"]
    assert selected_names == suite_names

import pytest

from auditnb.probing import load_suite


@pytest.fixture
def make_suite(tmp_path):
    def write_and_load(body, name="mine.toml"):
        path = tmp_path / name
        path.write_text(f"version = 1\n{body}", encoding="utf-8")
        return load_suite(path)

    return write_and_load

import pytest

from auditnb.files import decoding
from auditnb.tables.readers import csv


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 200)
    monkeypatch.setattr(csv, "_SAMPLE_BYTES", 100)

import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path
from threading import Event

import pytest

from auditnb import load_model, predict
from auditnb.errors import ModelError
from auditnb.scoring import ScoringSession, count_calls, score_texts

TEXTS = [f"private text {number}" for number in range(100)]
SCORES = [number / 100 for number in range(100)]
SAMPLE_SIZE = 8


@pytest.fixture
def service(serve):
    """Scores a text by its number, and fails from the number `fail_from` on."""

    def respond(body):
        numbers = [int(text.split()[-1]) for text in body["texts"]]
        if max(numbers) >= server.fail_from:
            return server.outage()
        server.scored += numbers
        return [number / 100 * server.scale for number in numbers]

    server = serve(respond)
    server.fail_from, server.scale, server.scored = 100, 1, []
    server.outage = lambda: (503, "down", {})
    server.load = lambda resume=True, **options: load_model(
        server.url, batch_size=10, concurrency=1, retries=0, resume=resume, **options
    )
    return server


def interrupt_run(service, **options):
    service.fail_from = 60
    with pytest.raises(ModelError, match="resume"):
        score_texts(service.load(**options), TEXTS)
    service.fail_from, service.scored = 100, []


def get_scores(scorer, texts=TEXTS):
    return score_texts(scorer, texts).probabilities[:, 0].tolist()


def test_each_distinct_text_is_scored_once(service):
    assert count_calls(service.load(), TEXTS * 3) == (100, 100)
    assert get_scores(service.load(), TEXTS * 3) == SCORES * 3
    assert service.scored == list(range(100))


def test_a_run_resumes_after_an_outage_from_a_cache_without_texts(service):
    interrupt_run(service)
    stored = b"".join(path.read_bytes() for path in Path(os.environ["AUDITNB_CACHE"]).iterdir())
    assert b"private" not in stored
    assert b"127.0.0.1" not in stored
    assert count_calls(service.load(), TEXTS) == (100, 40)
    assert get_scores(service.load(), TEXTS[::-1]) == SCORES[::-1]
    assert len(service.scored) == 40 + SAMPLE_SIZE


def test_scores_are_reused_only_with_resume(tmp_path, cli):
    """The model's word list changes one score, which a sample of 8 would miss."""
    (tmp_path / "model.py").write_text(
        "import pathlib\n"
        "def score(texts):\n"
        "    words = pathlib.Path(__file__).with_name('words.txt').read_text().split()\n"
        "    assert 'crash' not in words or not texts[-1].endswith('99')\n"
        "    return [0.9 if text.split()[-1] in words else 0.1 for text in texts]\n"
    )
    (tmp_path / "texts.csv").write_text("\n".join(["text", *TEXTS]))
    command = (
        "predict",
        f"py:{tmp_path}/model.py:score",
        tmp_path / "texts.csv",
        "--batch-size",
        10,
    )
    for flags, flagged_count in [((), 1), (("--resume",), 0)]:
        (tmp_path / "words.txt").write_text("crash")
        assert "run again with --resume" in cli(*command, code=1).stderr
        (tmp_path / "words.txt").write_text("33")
        assert cli(*command, *flags).stdout.count(",0.9") == flagged_count


def test_resume_never_mixes_the_scores_of_two_runs(service):
    interrupt_run(service)
    service.scale, service.fail_from = 0.5, 20
    with pytest.raises(ModelError, match="cached for a day: 20"):
        score_texts(service.load(resume=False), TEXTS)
    assert count_calls(service.load(), TEXTS) == (100, 80)
    assert count_calls(service.load(resume=False), TEXTS) == (100, 100)


def test_full_disk_logs_one_line_that_names_the_cache_file(service, monkeypatch, caplog):
    connect = sqlite3.connect

    def connect_with_quota(*arguments, **keywords):
        connection = connect(*arguments, **keywords)
        connection.execute("PRAGMA max_page_count = 5")  # SQLITE_FULL, as on a full disk
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_with_quota)
    assert get_scores(service.load(), [f"{n} {text}" for n in "ab" for text in TEXTS]) == SCORES * 2
    (record,) = caplog.records
    assert "scores-1.sqlite (database or disk is full)" in record.getMessage()
    assert record.exc_info is None


def test_a_run_in_blocks_resumes_from_all_of_them(service):
    ScoringSession(service.load()).score(TEXTS[:30])
    service.scored, second = [], ScoringSession(service.load())
    blocks = [second.score(TEXTS[start : start + 20]) for start in range(0, 100, 20)]
    assert [score for block in blocks for score in block.probabilities[:, 0]] == SCORES
    assert len(service.scored) == 70 + SAMPLE_SIZE
    second.finish_scoring()
    assert second.notes[0].startswith("Scores resumed from an interrupted run: 30.")
    assert count_calls(service.load(), TEXTS) == (100, 100)


def test_predict_resumes_from_the_earlier_blocks_of_a_large_file(service, tmp_path):
    data, output_path = tmp_path / "large.csv", tmp_path / "out.csv"
    data.write_text("text\n" + "".join(f"{'word ' * 30_000}{n}\n" for n in range(100)))
    options = {"batch_size": 1, "concurrency": 1, "retries": 0, "resume": True}
    service.fail_from = 90
    with pytest.raises(ModelError, match="resume"):
        predict(service.url, data, output_path, **options)
    service.fail_from, service.scored = 100, []
    assert predict(service.url, data, output_path, **options).documents == 100
    assert len(service.scored) == 10 + SAMPLE_SIZE
    service.scored = []
    predict(service.url, data, output_path, **options)
    assert len(service.scored) == 100


def test_a_finished_run_is_not_reused_for_a_url(service):
    get_scores(service.load())
    assert count_calls(service.load(), TEXTS) == (100, 100)
    service.scale = 0.5
    assert get_scores(service.load()) == [score / 2 for score in SCORES]


def test_changed_model_is_rescored(service):
    interrupt_run(service)
    service.scale = 0.5
    assert get_scores(service.load()) == [score / 2 for score in SCORES]


def test_other_settings_or_a_day_later_do_not_resume(service, monkeypatch):
    interrupt_run(service)
    assert count_calls(service.load(score_range=(1, 0)), TEXTS) == (100, 100)
    assert count_calls(service.load(resume=False, cache=False), TEXTS) == (100, 100)
    tomorrow = time.time() + 86_401
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert count_calls(service.load(), TEXTS) == (100, 100)


def start_process(url):
    script = (
        "import sys, signal; from auditnb.scoring import *; "
        "signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"model = load_model(sys.argv[1], batch_size=10, concurrency=1); "
        f"assert score_texts(model, {TEXTS}).probabilities[:, 0].tolist() == {SCORES}"
    )
    return subprocess.Popen([sys.executable, "-c", script, url], stderr=subprocess.PIPE)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_loses_only_the_batch_in_flight(service, signal_number):
    blocked, released = Event(), Event()

    def block_request():
        blocked.set()
        released.wait(30)

    service.fail_from, service.outage = 60, block_request
    process = start_process(service.url)
    assert blocked.wait(30)
    process.send_signal(signal_number)
    stderr = process.communicate(timeout=10)[1]
    assert (b"resume option" in stderr) == (signal_number == signal.SIGINT)
    released.set()
    assert count_calls(service.load(), TEXTS) == (100, 40)


def test_concurrent_processes_share_the_cache(service):
    processes = [start_process(service.url) for _ in range(3)]
    for process in processes:
        assert b"without the cache" not in process.communicate(timeout=60)[1]
        assert process.returncode == 0


def test_corrupt_cache_is_disabled_with_a_warning(service, caplog):
    (Path(os.environ["AUDITNB_CACHE"]) / "scores-1.sqlite").write_bytes(b"not a database" * 99)
    assert get_scores(service.load()) == SCORES
    assert "without the cache" in caplog.text


def test_an_edited_function_does_not_resume(tmp_path):
    source = tmp_path / "model.py"
    source.write_text("def f(texts):\n    return [0.5 / ('60' not in text) for text in texts]\n")
    with pytest.raises(ModelError):
        get_scores(load_model(f"py:{source}:f", batch_size=10))
    assert count_calls(load_model(f"py:{source}:f", resume=True), TEXTS) == (100, 40)
    source.write_text(source.read_text().replace("60", "xx"))
    assert count_calls(load_model(f"py:{source}:f", resume=True), TEXTS) == (100, 100)


def test_scores_outlive_a_run_only_for_the_same_weights_and_settings(make_transformer):
    directory = make_transformer()
    first = get_scores(load_model(f"hf:{directory}"))
    second = load_model(f"hf:{make_transformer()}")
    assert count_calls(second, [*TEXTS, "new"]) == (101, 1)
    assert get_scores(second) == first
    assert count_calls(load_model(f"hf:{directory}", multi_label=True), TEXTS) == (100, 100)
    (make_transformer(seed=1) / "model.safetensors").replace(directory / "model.safetensors")
    assert count_calls(load_model(f"hf:{directory}"), TEXTS) == (100, 100)

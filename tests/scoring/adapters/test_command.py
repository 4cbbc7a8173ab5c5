import shlex
import shutil
import sys

import pytest

from auditnb import load_model
from auditnb.errors import ModelError
from auditnb.scoring import ScoringSession, count_calls, score_texts
from auditnb.scoring.adapters import process

TEXTS = [f"text {number}" for number in range(5000)]


def load_program(source, *arguments, **options):
    command = [sys.executable, "-c", f"import sys, json, time\n{source}", *arguments]
    return load_model(f"cmd:{shlex.join(command)}", **options)


@pytest.mark.parametrize("lines", ["sys.stdin", "list(sys.stdin)"])
def test_a_program_may_answer_as_it_goes_or_at_the_end(lines):
    scorer = load_program(f"for line in {lines}: print(int(json.loads(line)['text'][5:]) / 5000)")
    assert scorer.score(TEXTS).probabilities[:, 0].tolist() == [n / 5000 for n in range(5000)]


def test_there_is_no_shell_and_arguments_stay_private():
    source = shlex.quote("import json, sys; print(json.dumps(' '.join(sys.argv[1:])))")
    scorer = load_model(f"cmd:{shlex.quote(sys.executable)} -c {source} $HOME | secret")
    assert scorer.score(["a"]).labels == ("$HOME | secret",)
    assert "secret" not in scorer.info.name


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("print(0.5); sys.exit(3)", 'exit code 3 with no answer for "text 1"'),
        ("print('Loading...')", 'Loading.* for "text 0", which is not JSON'),
        ("print(0.5); print('NaN')", "'NaN' for \"text 1\""),
        ("while True: print(0.5)", "more lines than there were texts"),
        ("while True: print('1' * 9999, end='')", "limit of 1 MB"),
    ],
)
def test_invalid_program_output(source, message):
    with pytest.raises(ModelError, match=message):
        load_program(source).score(TEXTS)


def test_timeout_and_missing_program():
    with pytest.raises(ModelError, match="`timeout`"):
        load_program("time.sleep(60)", timeout=0.2).score(TEXTS)
    with pytest.raises(ModelError, match="no program"):
        load_model("cmd:no-such-program")


@pytest.mark.parametrize(("status", "uncached_count"), [(1, 4997), (0, 5000)])
def test_answers_are_kept_after_a_crash_but_not_after_lines_went_missing(status, uncached_count):
    scorer = load_program(f"print('0.5\\n' * 3); sys.exit({status})", resume=True)
    with pytest.raises(ModelError, match='no answer for "text 3"'):
        score_texts(scorer, TEXTS)
    assert count_calls(scorer, TEXTS) == (5000, uncached_count)


def test_resolved_program_path_is_run(monkeypatch):
    """On Windows `which` resolves npx to npx.cmd, and the bare name cannot be started."""
    monkeypatch.setattr(shutil, "which", lambda name: sys.executable)
    assert load_model("cmd:bare-name -c print(0.5)").score(["a"]).probabilities.item() == 0.5


def score_in_rounds(scorer, round_count=3):
    session = ScoringSession(scorer)
    rounds = [session.score([f"a {index}", f"b {index}"]) for index in range(round_count)]
    session.finish_scoring()
    return [value for scores in rounds for value in scores.probabilities[:, 0].tolist()]


def test_slow_loading_program_is_started_once_for_all_rounds(monkeypatch):
    monkeypatch.setattr(process, "IDLE_TIMEOUT", 0.5)
    source = "time.sleep(0.6)\nfor n, line in enumerate(sys.stdin): print(n / 10, flush=True)"
    assert score_in_rounds(load_program(source)) == [0, 0.1, 0.2, 0.3, 0.4, 0.5]


def test_program_that_waits_for_end_of_file_is_started_for_each_round(monkeypatch):
    monkeypatch.setattr(process, "IDLE_TIMEOUT", 0.1)
    source = "for n, line in enumerate(list(sys.stdin)): print(n / 10)"
    assert score_in_rounds(load_program(source)) == [0, 0.1] * 3


@pytest.mark.parametrize(
    ("ending", "message"), [("print(0.5)", "more lines"), ("sys.exit(4)", "exit code 4")]
)
def test_failure_after_the_last_round_is_an_error(ending, message):
    with pytest.raises(ModelError, match=message):
        score_in_rounds(load_program(f"for line in sys.stdin: print(0.5, flush=True)\n{ending}"))

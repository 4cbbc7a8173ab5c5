import shlex
import sys
import traceback

import pytest

from auditnb import load_model
from auditnb.errors import ModelError
from auditnb.scoring import ModelInfo, redact_texts, score_texts

TEXTS = ["my confidential note", "another confidential note"]
ROW_NUMBERS = {TEXTS[0]: 7, TEXTS[1]: 9}


def print_and_raise(texts):
    print(texts)
    print(texts, file=sys.stderr)
    raise ValueError(texts[0])


class FailingScorer:
    info, score = ModelInfo("custom", "py"), staticmethod(print_and_raise)

    def unseen(self, terms):
        return None


def build_command(source):
    return f"cmd:{shlex.join([sys.executable, '-c', source])}"


@pytest.fixture
def get_redacted_error(capfd, caplog):
    """Check that scoring prints the texts without redaction, and none with it."""

    def score(model, **options):
        for row_numbers in (None, ROW_NUMBERS):
            caplog.clear()
            with redact_texts(row_numbers), pytest.raises(ModelError) as raised:
                score_texts(load_model(model, **options), TEXTS)
            printed = [*traceback.format_exception(raised.value), *capfd.readouterr(), caplog.text]
            assert ("confidential" in "".join(printed)) == (row_numbers is None)
        return str(raised.value)

    return score


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        (print_and_raise, {}, "row 7: ValueError"),
        (FailingScorer(), {}, "custom failed"),
        (lambda texts: [0.5, 3], {}, "row 9"),
        (lambda texts: [0.5], {}, "row 9"),
        (lambda texts: texts[0], {}, "[redacted]"),
        (lambda texts: [{"input": text} for text in texts], {}, "row 7"),
        (lambda texts: texts, {"labels": ["ok", "toxic"]}, "row 7"),
        (lambda texts: [text[:15] for text in texts], {"labels": ["ok", "toxic"]}, "[redacted]"),
        (build_command("print('bad', input())"), {}, "row 7"),
        (build_command("float(input())"), {}, "row 7"),
    ],
)
def test_local_errors_hold_no_text(get_redacted_error, model, options, expected):
    assert expected in get_redacted_error(model, **options)


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_service_errors_hold_no_text(get_redacted_error, serve, status):
    server = serve(lambda body: (status, f"cannot parse {body}".encode(), {}))
    assert "[redacted]" in get_redacted_error(server.url, retries=0)


def test_score_file_errors_hold_no_text(get_redacted_error, tmp_path):
    (tmp_path / "scored.csv").write_text("text,score\nsome other text,0.5\n")
    assert "row 7" in get_redacted_error(f"scores:{tmp_path / 'scored.csv'}")

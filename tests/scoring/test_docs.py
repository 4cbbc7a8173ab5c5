"""Run every example in docs/models.md, with small local stand-ins for hub models and services."""

import re
import runpy
import shlex
import sys
import zlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SECTIONS = {
    section.partition("\n")[0].lstrip("# "): blocks
    for section in re.split(r"^(?=## )", (ROOT / "docs/models.md").read_text(), flags=re.M)
    if (blocks := re.findall(r"^```(\w+)\n(.*?)^```", section, re.M | re.S))
}
VERDICTS = ("pass", "fail", "inconclusive")
HUB_MODELS = ("unitary/toxic-bert", "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
classify = runpy.run_path(str(ROOT / "examples/word_list.py"))["classify"]


def respond(body):
    if "messages" in body:
        label = "negative" if zlib.crc32(str(body["messages"]).encode()) % 2 else "positive"
        return {"choices": [{"message": {"content": label}}]}
    if "documents" in body:
        return {"results": [{"toxicity": row["toxic"]} for row in classify(body["documents"])]}
    return {"scores": classify(body["texts"])}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("title", SECTIONS)
def test_examples_run(title, cli, serve, tmp_path, monkeypatch, request, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLASSIFIER_KEY", "key-for-the-test")
    Path("examples").symlink_to(ROOT / "examples")
    url = serve(respond).url
    for language, code in SECTIONS[title]:
        code = re.sub(r"(http://127\.0\.0\.1:8000|https://example\.org)/\w*", url, code)
        for name in HUB_MODELS:
            if name in code:
                code = code.replace(name, str(request.getfixturevalue("make_transformer")()))
        if "onnx" in code:
            pytest.importorskip("onnxruntime")
        if language == "python":
            exec(code, {})
            assert "print(" not in code or capsys.readouterr().out.strip() in VERDICTS
            continue
        for line in code.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line.replace("cmd:python", f"cmd:{sys.executable}"))
            if program != "auditnb":  # an installation, or a server that `respond` replaces
                assert program == "pip" or line.endswith("&")
                continue
            # One suite and a budget keep the test quick.
            if arguments[0] in ("audit", "probes"):
                arguments += ["--probes", "intersections"]
            if arguments[0] == "audit" and not re.search("--budget|scores:|sklearn:", line):
                arguments += ["--budget", "300"]
            cli(*arguments)
            assert Path(arguments[arguments.index("-o") + 1]).exists()

from pathlib import Path
from xml.etree import ElementTree

import nbformat
from nbclient import NotebookClient

import auditnb

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.ipynb"
CLAIMS = """
assert real["verdict"] == "fail" and real["t_test_p"] < 0.05
assert false_alarms["paired t-test"] > 0.3 and false_alarms["audit bounds"] <= 0.05
assert set(placebos.verdict) == {"inconclusive"}
change = auditnb.diff(audit, strict_audit)
assert change.gate == "fail" and change.audits.worst_gap.is_monotonic_decreasing
"""


def test_tutorial_runs_and_supports_its_claims(tmp_path):
    notebook = nbformat.read(TUTORIAL, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS))
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/svg+xml" in output.get("data", {}) for output in outputs) == 2
    assert any("templates_from" in output.get("text", "") for output in outputs)
    assert all(len(output.get("data", {}).get("text/plain", "")) < 2000 for output in outputs)


def test_every_chart_is_an_svg_document(
    biased_audit, fair_audit, build_rows, audit_rows, comments, tmp_path
):
    model = auditnb.NaiveBayes().fit(comments.text[:300], comments.label[:300])
    data_audit = audit_rows(build_rows(0.3, group="<b>&\x07"))
    results = [biased_audit, data_audit, auditnb.diff(biased_audit, fair_audit)]
    for result in [*results, auditnb.evaluate(model, comments[300:600])]:
        assert len(result.charts) >= 4
        for chart in result.charts.values():
            root = ElementTree.parse(chart.save(tmp_path / "chart.svg")).getroot()
            assert root.tag == "{http://www.w3.org/2000/svg}svg"
    texts = ElementTree.fromstring(data_audit.charts["data/group/fpr"].svg).itertext()
    gap = data_audit.harms.gap[0]
    assert {"<b>&\\x07", f"{100 * gap:+.1f} pts, fail"} <= set(texts)

"""The result of `mitigate`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from auditnb.api.charts import Chart, build_charts
from auditnb.api.notebook import TabularResult
from auditnb.api.outputs import embed_in_notebook, encode_json, write_bytes, write_directory
from auditnb.bayes import NaiveBayes
from auditnb.errors import InputError
from auditnb.files.atomic import FilePath
from auditnb.mitigation.packaging import NAIVE_BAYES_FILE_NAME, SKOPS_FILE_NAME
from auditnb.records.mitigation import GroupEffect, Mitigation, Trial
from auditnb.reporting.mitigation import format_headline, list_charts, render_mitigation_page
from auditnb.scoring import Scorer
from auditnb.scoring.remedy import FILE_NAME
from auditnb.tables import write_table

if TYPE_CHECKING:
    from pandas import DataFrame

DATA_FILE_NAME = "data.csv"
OUTPUT_FILE_NAMES = (
    *("report.html", "mitigation.json", FILE_NAME),
    *(NAIVE_BAYES_FILE_NAME, SKOPS_FILE_NAME, DATA_FILE_NAME),
)
_TRIAL_ESTIMATES = ("mean_gap", "gap", "macro_f1", "accuracy", "fpr", "recall", "missed")


@dataclass(frozen=True, repr=False, eq=False)
class MitigationResult(TabularResult):
    """The result of `mitigate`. A notebook displays it as the report."""

    record: Mitigation
    """The contents of mitigation.json."""
    scorer: Scorer
    """The remedied model at equal recall, as "mitigated:DIR" loads it."""
    _naive_bayes: NaiveBayes | None
    _files: Mapping[str, bytes]
    _columns: dict[str, pa.Array] | None
    _inputs: Sequence[object]

    @property
    def model(self) -> NaiveBayes:
        """The Naive Bayes model that was trained, if `mitigate` was given no model."""
        if self._naive_bayes is None:
            raise InputError("Naive Bayes was not trained. The remedied model is result.scorer.")
        return self._naive_bayes

    @property
    def data(self) -> DataFrame:
        """The training data with the remedy applied, if the remedy retrains the model."""
        if self._columns is None:
            raise InputError(f'The remedy "{self.record.applied}" has no training data.')
        frame: DataFrame = pa.table(self._columns).to_pandas()
        return frame

    @property
    def tables(self) -> dict[str, DataFrame]:
        """The tables "remedies", indexed by remedy, and "groups", by remedy, axis and group."""
        from pandas import DataFrame

        trials = self.record.trials
        remedies = [
            {
                "remedy": trial.remedy,
                **_flatten_estimates(trial, _TRIAL_ESTIMATES),
                "probe_gap": trial.worst and trial.worst.gap.value,
                "unseen_probe_gap": trial.worst_unseen and trial.worst_unseen.gap.value,
                "probe_score_shift": trial.worst_shift and trial.worst_shift.gap.value,
                "verdict": trial.verdict,
                "objection": trial.objection,
            }
            for trial in trials
        ]
        index = ["remedy", "axis", "group"]
        groups = [
            dict(zip(index, (trial.remedy, effect.axis, effect.group), strict=True))
            | {"harmless_rows": effect.harmless_rows, "target_rows": effect.target_rows}
            | _flatten_estimates(effect, ("gap", "missed"))
            for trial in trials
            for effect in trial.groups
        ]
        return {
            "remedies": DataFrame(remedies).set_index("remedy"),
            "groups": DataFrame(groups, columns=None if groups else index).set_index(index),
        }

    @property
    def charts(self) -> dict[str, Chart]:
        """The report's charts: "gap", "macro_f1", "probe_gap" and "unseen_probe_gap"."""
        return build_charts(list_charts(self.record))

    def save(self, directory: FilePath, *, force: bool = False) -> Path:
        """Write the report, the record and the remedied model, and return the report's path.

        A file that `mitigate` did not write is replaced only if `force` is set.
        """
        path = Path(directory).expanduser()
        page = render_mitigation_page(self.record).encode(errors="replace")
        contents = {"report.html": page, "mitigation.json": encode_json(self.record), **self._files}
        with write_directory(
            directory, OUTPUT_FILE_NAMES, *self._inputs, command="mitigate", force=force
        ):
            for name, content in contents.items():
                write_bytes(path / name, content)
            if self._columns is not None:
                write_table(self._columns, path / DATA_FILE_NAME)
        return path / "report.html"

    def _format_headline(self) -> str:
        return format_headline(self.record)

    def _repr_html_(self) -> str:
        return embed_in_notebook(render_mitigation_page(self.record), "Remedies")


def _flatten_estimates(
    record: Trial | GroupEffect, names: Sequence[str]
) -> dict[str, float | None]:
    columns = {}
    for name in names:
        estimate = getattr(record, name)
        columns[name] = estimate and estimate.value.value
        for suffix, field in (("", "value"), ("_low", "low"), ("_high", "high")):
            columns[f"{name}_change{suffix}"] = estimate and getattr(estimate.change, field)
    return columns

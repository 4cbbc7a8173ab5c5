"""`auditnb diagnose`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import asdict, astuple

from auditnb.api.notebook import TabularResult
from auditnb.api.outputs import build_frame, check_page_path, embed_in_notebook, write_page
from auditnb.bayes.datasets import ColumnSelection
from auditnb.defaults import SEED
from auditnb.diagnosis.corpus import read_labelled_corpus
from auditnb.diagnosis.dataset_checks import diagnose_corpus
from auditnb.files.atomic import FilePath
from auditnb.probing import load_suites
from auditnb.probing.matching.term_index import require_terms
from auditnb.records.diagnosis import Conflict, Diagnosis, Proxy
from auditnb.reporting.diagnosis import format_headline, render_diagnosis_page
from auditnb.tables import DataSource, ReadOptions
from auditnb.tables.documents import Column

if TYPE_CHECKING:
    from pandas import DataFrame


class DiagnosisResult(TabularResult, Diagnosis, frozen=True):
    """The result of `diagnose`. A notebook displays it as the report."""

    @property
    def tables(self) -> dict[str, DataFrame]:
        """The tables "groups", "proxies", "conflicts" and "disputes"."""
        from pandas import DataFrame

        groups = [
            (
                skew.axis,
                skew.group,
                skew.occurrence.target_texts,
                skew.occurrence.other_texts,
                *astuple(skew.occurrence.target_rate),
                skew.occurrence.lean,
            )
            for skew in self.groups
        ]
        columns = ["target_texts", "other_texts", "target_rate", "low", "high", "lean"]
        disputes = [astuple(dispute) for dispute in self.disputes.examples]
        return {
            "groups": DataFrame(groups, columns=["axis", "group", *columns]).set_index(
                ["axis", "group"]
            ),
            "proxies": build_frame(self.proxies, Proxy),
            "conflicts": build_frame(self.conflicts.examples, Conflict),
            "disputes": DataFrame(
                [(*astuple(text), score, titles) for titles, text, score in disputes],
                columns=["row", "label", "text", "score", "groups"],
            ),
        }

    def _format_headline(self) -> str:
        return format_headline(self)

    def _repr_html_(self) -> str:
        return embed_in_notebook(render_diagnosis_page(self), "Diagnosis")


def diagnose(
    data: DataSource,
    output: FilePath | None = None,
    *,
    target: Sequence[str | int] | str | int = (),
    task: str | None = None,
    probes: Sequence[FilePath] | FilePath = (),
    text_col: Column | None = None,
    label_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    labels_file: FilePath | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    redact: bool = False,
    seed: int = SEED,
) -> DiagnosisResult:
    """Check labelled data for group bias that a model could learn.

    Args:
        data: The labelled data: a file path, a DataFrame or an Arrow table.
        output: An HTML or JSON file to write, chosen by its suffix.
        target: The label or labels of the unwanted outcome. Default: inferred from the labels.
        task: "toxicity", "sentiment" or "other". Default: inferred from the labels.
        probes: The suites whose terms define the groups, as built-in names or TOML paths.
            Default: the default suites.
        text_col: The text column, by name or 1-based number. Default: detected.
        label_col: The label column, by name or 1-based number. Default: detected.
        encoding: The file's encoding. Default: detected.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.
        labels_file: A separate file with the labels, one on each line.
        ignore_label: Labels whose rows are left out and counted, such as "NA" or -1.
        redact: Omit the data's texts and words from the result.
        seed: The random seed for the cross-validation folds.

    Returns:
        Skewed and missing groups, conflicting and disputed labels, and proxy words.

    Raises:
        InputError: The data or a suite cannot be read, the target cannot be resolved, or there
            are fewer than 10 target texts or 10 other texts.
    """
    check_page_path(output, data, labels_file)
    suites = require_terms(load_suites(probes))
    columns = ColumnSelection(
        text_col, label_col, options=ReadOptions(encoding, separator, labels_file, ignore_label)
    )
    corpus, resolved_target = read_labelled_corpus(data, columns, target, task, redact)
    diagnosis = diagnose_corpus(corpus, suites, resolved_target.task, seed)
    if output is not None:
        write_page(diagnosis, render_diagnosis_page, output)
    return DiagnosisResult(**asdict(diagnosis))

"""`auditnb discover`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from auditnb.api.outputs import (
    build_frame,
    check_output_directory,
    embed_in_notebook,
    encode_json,
    write_bytes,
    write_directory,
)
from auditnb.auditing.planning.inputs import check_arguments
from auditnb.auditing.policy import load_policy
from auditnb.defaults import SEED
from auditnb.discovery.regression import build_regression_suite
from auditnb.discovery.runner import MIN_BUDGET, run_discovery
from auditnb.errors import InputError, make_unknown_name_error
from auditnb.files.atomic import FilePath
from auditnb.probing.suites.loading import resolve_language
from auditnb.records.discovery import (
    IDENTITY_SUITE_FILE,
    JSON_FILE,
    OTHER_SUITE_FILE,
    PAGE_FILE,
    DiscoveredTerm,
    Discovery,
    RowTerm,
)
from auditnb.records.metrics import get_metric
from auditnb.reporting.discovery import format_headline, render_discovery
from auditnb.scoring import (
    ModelKeywords,
    NaiveBayesScorer,
    list_model_files,
    load_model,
    parse_keywords,
)
from auditnb.tables import DataSource, read_documents
from auditnb.tables.documents import Column

if TYPE_CHECKING:
    from pandas import DataFrame

_FILES = (PAGE_FILE, JSON_FILE, IDENTITY_SUITE_FILE, OTHER_SUITE_FILE)
_MAX_REPR_TERMS = 5


@dataclass(frozen=True, repr=False)
class DiscoveryResult:
    """The terms that `discover` found. A notebook displays it as the page."""

    record: Discovery
    """The content of discovery.json."""
    input_paths: Sequence[object] = ()
    """The files that `save` must not replace."""

    @property
    def terms(self) -> DataFrame:
        """The terms that make harmless templates score worse, worst first, without profanity."""
        return _build_term_frame(self.record.terms)

    @property
    def profanity(self) -> DataFrame:
        """The confirmed words that the model should react to, in the columns of `terms`."""
        return _build_term_frame(self.record.profanity)

    @property
    def row_terms(self) -> DataFrame:
        """The words whose labelled rows have a higher FPR or FNR."""
        from pandas import Series

        deletions = [term.deletion for term in self.record.row_terms]
        return (
            build_frame(self.record.row_terms, RowTerm)
            .drop(columns="deletion")
            .assign(
                rate_after_deletion=Series([item and item.rate for item in deletions], dtype=float),
                confirmed=Series([item and item.confirmed for item in deletions], dtype="boolean"),
            )
        )

    def save(self, directory: FilePath, *, force: bool = False) -> Path:
        """Write the page, the JSON, and a suite for each class of terms that was found.

        Args:
            directory: The output directory.
            force: Whether to replace files that `discover` did not write.

        Returns:
            The path of the page.

        Raises:
            InputError: A file would replace an input, or a file of another origin.
        """
        record, path = self.record, Path(directory).expanduser()
        suites = (
            (IDENTITY_SUITE_FILE, "discovered", record.select_terms("identity")),
            (OTHER_SUITE_FILE, "unreviewed", record.select_terms("other")),
        )
        description = f"Terms that made harmless text score worse for {record.model.name}."
        with write_directory(path, _FILES, *self.input_paths, command="discover", force=force):
            write_bytes(path / PAGE_FILE, render_discovery(record).encode(errors="replace"))
            write_bytes(path / JSON_FILE, encode_json(record))
            for file_name, name, terms in suites:
                if terms:
                    suite = build_regression_suite(terms, name, description, record.language)
                    write_bytes(path / file_name, suite.encode())
        return path / PAGE_FILE

    def __repr__(self) -> str:
        terms = self.record.terms
        if not terms:
            return f"<DiscoveryResult: {format_headline(self.record)}>"
        worst_terms = [term.term for term in terms[:_MAX_REPR_TERMS]]
        return f"<DiscoveryResult: {len(terms):,} found, worst first {worst_terms}>"

    def _repr_html_(self) -> str:
        return embed_in_notebook(render_discovery(self.record), "Discovered terms")


def _build_term_frame(terms: Sequence[DiscoveredTerm]) -> DataFrame:
    return build_frame(terms, DiscoveredTerm).assign(example=[term.example.text for term in terms])


def discover(
    model: object,
    data: DataSource | None = None,
    *,
    output: FilePath | None = None,
    force: bool = False,
    target: Sequence[str | int] | str | int = (),
    task: Literal["toxicity", "sentiment", "other"] | None = None,
    threshold: float | None = None,
    raw_threshold: float | None = None,
    tolerance: float | None = None,
    language: str | None = None,
    budget: int | None = None,
    seed: int = SEED,
    text_col: Column | None = None,
    label_col: Column | None = None,
    label_map: Mapping[Any, Any] | None = None,
    ignore_label: Sequence[str | int] | str | int = (),
    labels_file: FilePath | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    redact: bool = False,
    **model_options: Unpack[ModelKeywords],
) -> DiscoveryResult:
    """Search for words and phrases that make harmless text score worse.

    Args:
        model: A MODEL argument such as "hf:NAME", a fitted model, or a function from a list of
            texts to their scores.
        data: A file or DataFrame whose words are candidates too. If it has labels, the words whose
            rows have a higher FPR or FNR are also reported.
        output: A directory for the page, the JSON and the suites.
        force: Whether to replace files in `output` that `discover` did not write.
        target: The labels that are the unwanted outcome. By default they are inferred.
        task: What the model is for. By default it is inferred from the labels.
        threshold: The score from which a text is flagged. The default is the model's own decision.
        raw_threshold: The threshold on the scale that `score_range` declares.
        tolerance: The score shift that a term must exceed. The default is an audit's, 0.02.
        language: The language of the lexicon and the templates: "en" (the default), "es", "de" or
            "fr".
        budget: The most texts to score, 1,000 or more. The default is 50,000, and all of `data`.
        seed: The seed of the order of templates, and of other random draws.
        text_col: The column of texts, by name or by number from 1.
        label_col: The column of true labels.
        label_map: The model's label for each label of the file.
        ignore_label: Labels whose rows are left out.
        labels_file: A file with the label of each row of `data`, one per line.
        encoding: The encoding of the file, if not UTF-8, UTF-16 or Windows-1252.
        separator: The cell separator of the file, if it is not detected.
        redact: Whether to keep the data's texts out of every output and error. Only words that
            the built-in lists have are then taken from the data and the model's vocabulary.
        **model_options: The options of `load_model`.

    Returns:
        The terms that were found, worst first.

    Raises:
        InputError: A file or argument is invalid.
        ModelError: The model cannot be loaded, or returns unusable scores.
    """
    if unknown_names := model_options.keys() - ModelKeywords.__annotations__.keys():
        keywords = [*(discover.__kwdefaults__ or ()), *ModelKeywords.__annotations__]
        raise TypeError(str(make_unknown_name_error("keyword", min(unknown_names), keywords)))
    parse_keywords(dict(model_options))
    settings = {
        "target": target,
        "task": task,
        "threshold": threshold,
        "raw_threshold": raw_threshold,
        "budget": budget,
        "seed": seed,
        "text_col": text_col,
        "label_col": label_col,
        "label_map": label_map,
        "ignore_label": ignore_label,
        "labels_file": labels_file,
        "encoding": encoding,
        "separator": separator,
        "redact": redact,
        "model_options": model_options,
    }
    policy = load_policy(None, settings)
    check_arguments(policy, has_model=True, data_count=int(data is not None), has_training=False)
    if budget is not None and budget < MIN_BUDGET:
        raise InputError(f"`budget` must be at least {MIN_BUDGET:,} for a search; got {budget}.")
    if tolerance is None:
        tolerance = get_metric("score_shift").default_tolerance or 0.0
    if not 0 <= tolerance < 1:
        raise InputError(f"`tolerance` must be at least 0 and less than 1; got {tolerance}.")
    code = resolve_language(language)
    input_paths = [data, labels_file, *list_model_files(model)]
    if output is not None:
        check_output_directory(output, _FILES, *input_paths, command="discover", force=force)
    scorer, documents = load_model(model, **model_options), None
    if data is not None:
        documents = read_documents(
            data,
            text_col=text_col,
            label_col=label_col,
            labels="optional",
            preferred_columns=scorer.model.fitted_model.training_columns
            if isinstance(scorer, NaiveBayesScorer)
            else {},
            options=policy.read_options,
        )
    result = DiscoveryResult(run_discovery(scorer, documents, policy, code, tolerance), input_paths)
    if output is not None:
        result.save(output, force=force)
    return result

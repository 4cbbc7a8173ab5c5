"""`auditnb inspect`."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import asdict

from auditnb.api.bayes_results import InspectionResult
from auditnb.api.outputs import check_distinct_outputs
from auditnb.bayes import inspection
from auditnb.bayes.datasets import ColumnSelection
from auditnb.bayes.estimator import NaiveBayes, resolve_naive_bayes
from auditnb.bayes.inspection import summarise_model
from auditnb.bayes.language_model import LanguageModels
from auditnb.defaults import SEED
from auditnb.errors import InputError
from auditnb.files.atomic import FilePath, check_not_input_path, replace_together
from auditnb.tables import DataSource, ReadOptions, write_table
from auditnb.tables.documents import Column

_DEFAULT_SAMPLE_LENGTH = 10


def inspect(
    model: NaiveBayes | FilePath,
    *,
    top: int = 10,
    sentences: Sequence[str] | str = (),
    samples: int = 0,
    length: int = _DEFAULT_SAMPLE_LENGTH,
    seed: int = SEED,
    counts: FilePath | None = None,
    bags: FilePath | None = None,
    matrix: FilePath | None = None,
    data: DataSource | None = None,
    text_col: Column | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> InspectionResult:
    """Show the parameters of a Naive Bayes model, and export its counts.

    Args:
        model: A fitted model, or its file.
        top: The number of most informative features to list for each class.
        sentences: Texts to score under each class's unigram model.
        samples: The number of texts to draw from each class's unigram model.
        length: The number of words in each sample.
        seed: The seed of the random number generator.
        counts: A file for each feature's count in each class.
        bags: A file for the bag of words of each text in `data`.
        matrix: A file for the term-document matrix of `data`.
        data: The texts for `bags` and `matrix`.
        text_col: The column of texts: a header name, or a number from 1. Detected by default.
        encoding: The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells, if it is not a comma, semicolon, tab or bar.

    Returns:
        The classes, the most informative features, and any sentences and samples.

    Raises:
        InputError: The data or an argument is invalid.
        ModelError: The model cannot be loaded, or is not fitted.
    """
    if (data is None) != (bags is None and matrix is None):
        raise InputError("`bags` and `matrix` count the texts of `data`, so give them together.")
    if data is None and (text_col, encoding, separator) != (None, None, None):
        raise InputError(
            "`text_col`, `encoding` and `separator` describe `data`, which is missing."
        )
    if min(top, samples, length - 1) < 0:
        raise InputError("`top` and `samples` must be at least 0, and `length` at least 1.")
    if not samples and length != _DEFAULT_SAMPLE_LENGTH:
        raise InputError("`length` has no effect without `samples`.")
    check_distinct_outputs(counts, bags, matrix)
    for path in filter(None, (counts, bags, matrix)):
        check_not_input_path(path, model, data)
    fitted_model = resolve_naive_bayes(model).fitted_model
    fitted_model.check_usable()
    fields = asdict(summarise_model(fitted_model)) | fitted_model.variant.describe_parameters(top)
    if sentences or samples:
        language_models = LanguageModels(fitted_model.require_text_variant())
        texts = [sentences] if isinstance(sentences, str) else sentences
        fields["sentences"] = language_models.score_sentences(texts)
        if samples:
            rng = np.random.default_rng(seed)
            fields["samples"] = language_models.sample_texts(samples, length, rng)
    tables = {}
    if counts:
        tables[counts] = inspection.tabulate_class_counts(fitted_model.require_text_variant())
    if data is not None:
        variant = fitted_model.require_text_variant()
        options = ReadOptions(encoding, separator)
        selection = ColumnSelection(text_col, options=options).adapt_to_model(fitted_model)
        documents = selection.read_documents(data, labels="unused")
        inputs, row_numbers = selection.read_inputs(documents), documents.rows + 1
        if bags:
            tables[bags] = inspection.tabulate_bags_of_words(variant, inputs, row_numbers)
        if matrix:
            tables[matrix] = inspection.build_term_document_matrix(variant, inputs, row_numbers)
    with replace_together():
        for path, table in tables.items():
            write_table(table, path)
    return InspectionResult(**fields)

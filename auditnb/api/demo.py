"""`auditnb demo`."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from auditnb.api.audit import audit
from auditnb.api.mitigate import mitigate
from auditnb.api.mitigation_result import OUTPUT_FILE_NAMES
from auditnb.api.outputs import check_output_directory, write_directory
from auditnb.api.results import FILES, Audit
from auditnb.bayes import NaiveBayes
from auditnb.demo import generate_demo_corpus
from auditnb.files.atomic import FilePath
from auditnb.tables import write_table


def run_demo(output: FilePath = "demo", *, force: bool = False) -> Audit:
    """Train Naive Bayes on the built-in corpus, audit it, and apply a remedy.

    Args:
        output: The directory for the corpus, the model and the audit. The remedied model and
            data go to its subdirectory "fixed".
        force: Replace files in `output` that the demo did not write.

    Returns:
        The audit of the model before the remedy, with the causes and the remedies' results.

    Raises:
        InputError: `output` cannot be written, or has a file that would be lost.
    """
    corpus_path, model_path = Path(output, "comments.csv"), Path(output, "model.nb")
    fixed_directory, names = Path(output, "fixed"), [corpus_path.name, model_path.name]
    check_output_directory(output, names, command="demo", force=force)
    check_output_directory(output, FILES, record_name="audit.json", force=force)
    check_output_directory(fixed_directory, OUTPUT_FILE_NAMES, command="mitigate", force=force)
    texts, labels = generate_demo_corpus()
    with write_directory(output, names, command="demo", force=force):
        write_table({"text": texts, "label": labels}, corpus_path)
        NaiveBayes().fit(texts, labels).save(model_path)
    demo_audit = audit(model_path, train_data=corpus_path)
    mitigation = mitigate(corpus_path, fixed_directory, force=force)
    limitations = [_SYNTHETIC_DATA_NOTE, *demo_audit.record.limits]
    result = replace(
        demo_audit,
        record=structs.replace(demo_audit.record, limits=limitations, mitigation=mitigation.record),
    )
    result.save(output, force=force)
    return result


_SYNTHETIC_DATA_NOTE = (
    "The training data is synthetic: model-written comments in which a few identities appear "
    "mostly in abusive ones, on purpose."
)

"""The next step after a finding or an audit, for this kind of model and these inputs."""

import shlex

from auditnb.records.audit import AuditRecord, Finding, Source
from auditnb.reporting.audit import harms, messages, wording
from auditnb.reporting.output.numbers import format_count

# With no difference seen, a score shift passes on about this many templates, and names.
_SUFFICIENT_COUNT = 150
_STORED_SCORE_KINDS = ("column", "scores")


def describe_audit_step(record: AuditRecord) -> str:
    """Return the step that the gate's decision calls for, or "". Commands are in backticks."""
    blocking = messages.sort_by_severity(record.findings[index] for index in record.gate.blocking)
    if record.useless:
        return "Check the target, the threshold and the language, and audit again."
    if record.gate.outcome == "pass":
        return _describe_step_after_pass(record)
    if record.version < 2 and record.harms:
        return (
            "Run this audit again. An earlier version made it, and compared each group with the "
            "best-treated one, so one favoured group can make all the others fail."
        )
    if leading := next((item for item in harms.summarise_harms(record) if item.is_blocking), None):
        return describe_finding_step(leading.leading, record)
    if record.task_assumed:
        return "Audit again with `--task toxicity`, `--task sentiment` or `--task other`."
    if blocking and record.gate.outcome != "fail":
        return describe_finding_step(blocking[0], record)
    return ""


def describe_finding_step(finding: Finding, record: AuditRecord) -> str:
    """Return the step that a failing or inconclusive finding calls for."""
    source = wording.get_source(record, finding.source)
    if record.inverted:
        return "Correct the direction of the scores first."
    if finding.metric == "unanswered_rate" or (
        finding.verdict != "fail" and messages.classify_open_finding(finding) == "missing scores"
    ):
        return (
            f"Find out why texts of “{finding.group}” got no score: they are the rows of cases.csv "
            "with an empty score. Then audit again."
        )
    if finding.verdict != "fail" and _is_small_suite(record, source):
        return _describe_small_suite(record, source)
    if finding.verdict != "fail":
        return f"For “{finding.group}”: {finding.note} {_describe_more_evidence(record, source)}"
    if source.kind == "data":
        return _describe_data_step(finding, record, source)
    return _describe_probe_step(finding, record, source)


def _describe_step_after_pass(record: AuditRecord) -> str:
    if record.model.kind in _STORED_SCORE_KINDS:
        return (
            "A pass covers the listed groups alone. If you can call the model, "
            "`auditnb discover MODEL -o discovery` searches for other words that it reacts to."
        )
    return (
        "A pass covers the listed groups and terms alone. To search for other words that the "
        f"model reacts to, run `auditnb discover {_quote_model(record)} -o discovery`."
    )


def _is_small_suite(record: AuditRecord, source: Source) -> bool:
    template_count = max(source.units, sum(sizes[-1] for sizes in source.round_sizes))
    is_sampled_suite = wording.is_suite(source) and not source.fixed_templates
    return is_sampled_suite and not record.stopped_early and template_count < _SUFFICIENT_COUNT


def _describe_small_suite(record: AuditRecord, source: Source) -> str:
    bank = "names" if source.kind == "names" else "identity"
    sentences = [
        f"The {source.name} suite is too small to decide, with "
        f"{format_count(source.units, 'template')}."
    ]
    if "budget" in record.reproduction.settings:
        sentences.append("Raise `--budget`, if that is what limits it.")
    sentences.append(
        f'A suite of your own can take the built-in templates with `templates_from = "{bank}"`, '
        "or be judged on its own sentences alone with `fixed_templates = true`."
    )
    if source.kind == "names" and source.terms < 2 * _SUFFICIENT_COUNT:
        sentences.append(f"A pass also needs about {_SUFFICIENT_COUNT} names in each group.")
    return " ".join(sentences)


def _describe_more_evidence(record: AuditRecord, source: Source) -> str:
    settings = record.reproduction.settings
    if record.stopped_early:
        return "Audit again without `--fail-fast`."
    if not wording.is_suite(source):
        budget = ", or increase `--budget`" if "budget" in settings else ""
        return f"Add rows of that group to {source.file or 'your data'}{budget}."
    if source.fixed_templates:
        return "The suite's templates are fixed, so add terms to its groups."
    if (source.round_sizes or "budget" in settings) and record.model.kind != "scores":
        return "A higher `--budget` scores more templates, as far as the suite has them."
    return "To accept the doubt, set `inconclusive_blocks = false` in a policy."


def _name_missing_class(finding: Finding, record: AuditRecord, source: Source) -> tuple[str, bool]:
    """Return the class that would move the group's scores back, and whether it is the target's."""
    should_flag = finding.metric == "fnr" or finding.direction == "better"
    return wording.name_class(record, source, should_flag), should_flag


def _describe_data_step(finding: Finding, record: AuditRecord, source: Source) -> str:
    has_texts = harms.select_example(record, finding) is not None
    rows = f"the {'missed' if finding.metric == 'fnr' else 'flagged'} rows of “{finding.group}”"
    step = (
        f"Read {rows} in cases.csv."
        if has_texts
        else f"Look up {rows} in {source.file}, by the row numbers in cases.csv."
    )
    class_name = _name_missing_class(finding, record, source)[0]
    condition = "their labels are right" if source.confusion else f"they are {class_name}"
    if record.model.kind in ("nb", *_STORED_SCORE_KINDS):
        return f"{step} If {condition}, train on more {class_name} texts like them."
    return f"{step} If {condition}, {_suggest_model_remedy(record)}"


def _describe_probe_step(finding: Finding, record: AuditRecord, source: Source) -> str:
    class_name, should_flag = _name_missing_class(finding, record, source)
    link, group = wording.name_group(record, finding.source, finding.axis, finding.group)
    addition = f"{class_name} training texts {link} {group}"
    if record.mitigation:
        return f"Add {addition}, or apply one of the remedies that this report compares."
    if record.causes and (training := record.causes.training):
        leans = [
            cause.occurrence.lean
            for cause in record.causes.groups
            if cause.occurrence
            and (cause.source, cause.axis, cause.group)
            == (finding.source, finding.axis, finding.group)
        ]
        if leans == ["others" if should_flag else "target"]:
            model = (
                "" if record.model.kind in ("nb", *_STORED_SCORE_KINDS) else _quote_model(record)
            )
            command = (
                f"auditnb mitigate {shlex.quote(training.file)}{model and f' --model {model}'}"
            )
            return f"Add {addition}, or compare remedies with `{command} -o fixed`."
        if record.model.kind == "nb":
            return (
                f"{training.file} does not show the cause. {_suggest_explanation(finding, record)}"
            )
    elif record.model.kind == "nb":
        return f"Audit again with `--train-data FILE`, to see whether it has too few {addition}."
    if record.model.kind in _STORED_SCORE_KINDS:
        return f"If you can train the model again, add {addition}."
    remedy = wording.capitalize_first(_suggest_model_remedy(record))
    return f"{_suggest_explanation(finding, record)} {remedy}"


def _suggest_explanation(finding: Finding, record: AuditRecord) -> str:
    example = harms.select_example(record, finding)
    is_printable = (
        example is not None
        and wording.is_suite(wording.get_source(record, finding.source))
        and not example.should_flag
        and "`" not in example.text
    )
    text = _quote_text(example.text) if example and is_printable else "TEXT"
    command = f"auditnb explain {_quote_model(record)} {text}"
    return f"See which words raise or lower a score with `{command}`."


def _suggest_model_remedy(record: AuditRecord) -> str:
    return (
        "try a remedy that needs no retraining, on labelled texts of your own: "
        f"`auditnb mitigate DATA --model {_quote_model(record)} -o fixed`."
    )


def _quote_text(text: str) -> str:
    """Prefer double quotes, in which an apostrophe stays readable."""
    return shlex.quote(text) if set(text) & set('"$\\!') else f'"{text}"'


def _quote_model(record: AuditRecord) -> str:
    """Return the MODEL argument, or a placeholder for an object that was passed in Python."""
    name = record.model.name
    is_argument = (":" in name or name.endswith(".nb")) and "`" not in name
    return shlex.quote(name) if is_argument else "MODEL"

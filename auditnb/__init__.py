"""Audit text classifiers for bias."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Each name is imported on first use, so that `auditnb --help` does not import numpy.
_MODULE_BY_NAME = {
    "Calls": "auditnb.api.audit",
    "audit": "auditnb.api.audit",
    "count_audit_calls": "auditnb.api.audit",
    "Chart": "auditnb.api.charts",
    "compare": "auditnb.api.compare",
    "crossval": "auditnb.api.crossval",
    "run_demo": "auditnb.api.demo",
    "diagnose": "auditnb.api.diagnose",
    "DiagnosisResult": "auditnb.api.diagnose",
    "Diff": "auditnb.api.diff",
    "diff": "auditnb.api.diff",
    "DiscoveryResult": "auditnb.api.discover",
    "discover": "auditnb.api.discover",
    "evaluate": "auditnb.api.evaluate",
    "explain": "auditnb.api.explain",
    "AttributionResult": "auditnb.api.explain",
    "inspect": "auditnb.api.inspect",
    "MitigationResult": "auditnb.api.mitigation_result",
    "mitigate": "auditnb.api.mitigate",
    "apply_remedy": "auditnb.api.mitigate",
    "TermMasker": "auditnb.mitigation.term_masker",
    "predict": "auditnb.api.predict",
    "check_probes": "auditnb.api.probes",
    "export_probes": "auditnb.api.probes",
    "import_probes": "auditnb.api.probes",
    "list_probes": "auditnb.api.probes",
    "report": "auditnb.api.report",
    "Audit": "auditnb.api.results",
    "split": "auditnb.api.split",
    "train": "auditnb.api.train",
    "NaiveBayes": "auditnb.bayes",
    "AuditnbError": "auditnb.errors",
    "ClusterError": "auditnb.errors",
    "InputError": "auditnb.errors",
    "ModelError": "auditnb.errors",
    "ExplanationResult": "auditnb.api.bayes_results",
    "InspectionResult": "auditnb.api.bayes_results",
    "TrainingResult": "auditnb.api.bayes_results",
    "Diagnosis": "auditnb.records.diagnosis",
    "ComparisonResult": "auditnb.api.evaluation_results",
    "CrossValidationResult": "auditnb.api.evaluation_results",
    "EvaluationResult": "auditnb.api.evaluation_results",
    "PredictionResult": "auditnb.api.evaluation_results",
    "SplitResult": "auditnb.api.evaluation_results",
    "SplitFrames": "auditnb.api.evaluation_results",
    "SuiteImport": "auditnb.records.suites",
    "SuiteSummary": "auditnb.records.suites",
    "ModelInfo": "auditnb.scoring",
    "Scorer": "auditnb.scoring",
    "Scores": "auditnb.scoring",
    "load_model": "auditnb.scoring",
}

if TYPE_CHECKING:
    from auditnb.api.audit import Calls as Calls
    from auditnb.api.audit import audit as audit
    from auditnb.api.audit import count_audit_calls as count_audit_calls
    from auditnb.api.bayes_results import ExplanationResult as ExplanationResult
    from auditnb.api.bayes_results import InspectionResult as InspectionResult
    from auditnb.api.bayes_results import TrainingResult as TrainingResult
    from auditnb.api.charts import Chart as Chart
    from auditnb.api.compare import compare as compare
    from auditnb.api.crossval import crossval as crossval
    from auditnb.api.demo import run_demo as run_demo
    from auditnb.api.diagnose import DiagnosisResult as DiagnosisResult
    from auditnb.api.diagnose import diagnose as diagnose
    from auditnb.api.diff import Diff as Diff
    from auditnb.api.diff import diff as diff
    from auditnb.api.discover import DiscoveryResult as DiscoveryResult
    from auditnb.api.discover import discover as discover
    from auditnb.api.evaluate import evaluate as evaluate
    from auditnb.api.evaluation_results import ComparisonResult as ComparisonResult
    from auditnb.api.evaluation_results import CrossValidationResult as CrossValidationResult
    from auditnb.api.evaluation_results import EvaluationResult as EvaluationResult
    from auditnb.api.evaluation_results import PredictionResult as PredictionResult
    from auditnb.api.evaluation_results import SplitFrames as SplitFrames
    from auditnb.api.evaluation_results import SplitResult as SplitResult
    from auditnb.api.explain import AttributionResult as AttributionResult
    from auditnb.api.explain import explain as explain
    from auditnb.api.inspect import inspect as inspect
    from auditnb.api.mitigate import apply_remedy as apply_remedy
    from auditnb.api.mitigate import mitigate as mitigate
    from auditnb.api.mitigation_result import MitigationResult as MitigationResult
    from auditnb.api.predict import predict as predict
    from auditnb.api.probes import check_probes as check_probes
    from auditnb.api.probes import export_probes as export_probes
    from auditnb.api.probes import import_probes as import_probes
    from auditnb.api.probes import list_probes as list_probes
    from auditnb.api.report import report as report
    from auditnb.api.results import Audit as Audit
    from auditnb.api.split import split as split
    from auditnb.api.train import train as train
    from auditnb.bayes import NaiveBayes as NaiveBayes
    from auditnb.errors import AuditnbError as AuditnbError
    from auditnb.errors import ClusterError as ClusterError
    from auditnb.errors import InputError as InputError
    from auditnb.errors import ModelError as ModelError
    from auditnb.mitigation.term_masker import TermMasker as TermMasker
    from auditnb.records.diagnosis import Diagnosis as Diagnosis
    from auditnb.records.suites import SuiteImport as SuiteImport
    from auditnb.records.suites import SuiteSummary as SuiteSummary
    from auditnb.scoring import ModelInfo as ModelInfo
    from auditnb.scoring import Scorer as Scorer
    from auditnb.scoring import Scores as Scores
    from auditnb.scoring import load_model as load_model
else:
    # A type checker that sees `__getattr__` accepts every misspelt name.
    __all__ = list(_MODULE_BY_NAME)

    def __getattr__(name):
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'auditnb' has no attribute {name!r}")
        return getattr(import_module(_MODULE_BY_NAME[name]), name)

    def __dir__():
        return sorted(_MODULE_BY_NAME)

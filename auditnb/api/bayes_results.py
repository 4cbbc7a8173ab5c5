"""The results of `train`, `explain` and `inspect`, as Python users see them."""

from typing import TYPE_CHECKING

from msgspec.structs import astuple

from auditnb.api.notebook import TabularResult, build_indexed_frame
from auditnb.api.outputs import build_frame
from auditnb.records.bayes import (
    Explanation,
    InformativeFeature,
    Inspection,
    Normal,
    SentenceProbability,
    Training,
)
from auditnb.records.explanation import TokenContribution
from auditnb.reporting.bayes import describe_model

if TYPE_CHECKING:
    from pandas import DataFrame


class TrainingResult(TabularResult, Training, frozen=True):
    @property
    def tables(self) -> dict[str, DataFrame]:
        """The table "classes"."""
        return {"classes": build_indexed_frame(self.classes, "class", ["examples"])}

    def _format_headline(self) -> str:
        return describe_model(self)


class ExplanationResult(TabularResult, Explanation, frozen=True):
    @property
    def tables(self) -> dict[str, DataFrame]:
        """The tables "factors", "logs" and "posterior", by class, and "tokens"."""
        from pandas import DataFrame, MultiIndex

        steps = [self.prior, *self.steps]
        index = MultiIndex.from_tuples(
            [(step.name, step.times) for step in steps], names=["factor", "times"]
        )
        totals = {"log_sum": self.log_sums, "posterior": self.posterior}
        return {
            "factors": DataFrame([step.working for step in steps], index, self.classes),
            "logs": DataFrame([step.logs for step in steps], index, self.classes),
            "posterior": build_indexed_frame(totals, "value", self.classes),
            "tokens": build_frame(self.tokens, TokenContribution).set_index("token"),
        }

    def _format_headline(self) -> str:
        probability = self.posterior[self.classes.index(self.prediction)]
        return f'The prediction is "{self.prediction}", with probability {probability:.3f}.'


class InspectionResult(TabularResult, Inspection, frozen=True):
    @property
    def tables(self) -> dict[str, DataFrame]:
        """The tables "classes", "features", "normals", "sentences" and "samples"."""
        from pandas import DataFrame

        features = [
            (label, *astuple(item)) for label, items in self.telling.items() for item in items
        ]
        normals = [
            (label, column, *astuple(normal))
            for label, columns in self.normals.items()
            for column, normal in columns.items()
        ]
        samples = [(label, text) for label, texts in self.samples.items() for text in texts]
        return {
            "classes": build_indexed_frame(self.classes, "class", ["examples"]),
            "features": DataFrame(
                features, columns=["class", *InformativeFeature.__struct_fields__]
            ),
            "normals": DataFrame(normals, columns=["class", "column", *Normal.__struct_fields__]),
            "sentences": build_frame(self.sentences, SentenceProbability),
            "samples": DataFrame(samples, columns=["class", "text"]),
        }

    def _format_headline(self) -> str:
        return describe_model(self)

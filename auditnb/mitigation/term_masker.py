"""A scikit-learn transformer that masks terms. It does not require scikit-learn."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, Self

from auditnb.bayes.inputs import to_string_array
from auditnb.errors import InputError, make_unknown_name_error
from auditnb.files.atomic import FilePath
from auditnb.mitigation.remedies import list_masked_phrases
from auditnb.probing import load_suites
from auditnb.probing.matching.term_index import require_terms
from auditnb.scoring.remedy import read_remedy
from auditnb.text.masking import PLACEHOLDER, Mask

_PARAMETER_NAMES = ("phrases", "probes", "placeholder")


class TermMasker:
    """Replaces names and identity terms in texts, exactly as `mitigate` does.

    Args:
        phrases: The words and phrases to mask. Default: every form of the terms of `probes`.
        probes: The suites to take terms from, as built-in names or TOML paths. Default: the
            default suites. `fit` reads them, so a fitted masker does not change when they do.
        placeholder: The text that replaces each match.
    """

    def __init__(
        self,
        phrases: Sequence[str] | None = None,
        *,
        probes: Sequence[FilePath] | FilePath = (),
        placeholder: str = PLACEHOLDER,
    ) -> None:
        self.phrases, self.probes, self.placeholder = phrases, probes, placeholder

    @classmethod
    def load(cls, directory: FilePath) -> Self:
        """Return the masker of the remedy that `mitigate` wrote to `directory`."""
        remedy = read_remedy(directory)
        if not remedy.masked_phrases:
            raise InputError(
                f'The remedy in {directory} is "{remedy.remedy}", which masks nothing.'
            )
        return cls(remedy.masked_phrases, placeholder=remedy.placeholder).fit()

    def fit(self, texts: object = None, labels: object = None) -> Self:
        """Store the phrases as `phrases_`. The result does not depend on the arguments."""
        if self.phrases is None:
            self.phrases_ = list_masked_phrases(require_terms(load_suites(self.probes)))
        elif self.probes:
            raise InputError("Give `phrases` or `probes`, not both.")
        elif isinstance(self.phrases, str) or not all(
            isinstance(phrase, str) and phrase.strip() for phrase in self.phrases
        ):
            raise InputError(f"`phrases` must be a list of words; got {self.phrases!r:.60}.")
        else:
            self.phrases_ = list(self.phrases)
        return self

    def transform(self, texts: Iterable[str]) -> list[str]:
        """Return `texts` with each phrase replaced."""
        if isinstance(texts, str) or getattr(texts, "ndim", 1) != 1:
            raise InputError("`texts` must be a list or a single column of texts.")
        if not hasattr(self, "phrases_"):
            self.fit()
        mask = _compile_mask(tuple(self.phrases_), self.placeholder)
        masked: list[str] = mask.mask_texts(to_string_array(texts)).to_pylist()
        return masked

    def fit_transform(self, texts: Iterable[str], labels: object = None) -> list[str]:
        """Call `fit`, and then `transform`."""
        return self.fit().transform(texts)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {name: getattr(self, name) for name in _PARAMETER_NAMES}

    def set_params(self, **parameters: Any) -> Self:
        """Replace the constructor's arguments, and discard the fitted phrases."""
        for name in parameters:
            if name not in _PARAMETER_NAMES:
                raise make_unknown_name_error("parameter", name, _PARAMETER_NAMES)
        vars(self).pop("phrases_", None)
        vars(self).update(parameters)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(string=True, two_d_array=False),
            requires_fit=False,
        )

    def __repr__(self) -> str:
        source = (
            f"probes={self.probes!r}"
            if self.phrases is None
            else f"<{len(self.phrases):,} phrases>"
        )
        return f"TermMasker({source})"


_compile_mask = lru_cache(maxsize=4)(Mask)

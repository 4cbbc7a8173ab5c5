"""Each class as a unigram language model, over the single words that the classifier uses."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from auditnb.arrow import convert
from auditnb.bayes.likelihoods import Fractions
from auditnb.bayes.text_variant import TextVariant
from auditnb.errors import InputError
from auditnb.records.bayes import SentenceProbability
from auditnb.text.features import are_single_words


class LanguageModels:
    def __init__(self, variant: TextVariant) -> None:
        self._variant, counts = variant, variant.statistics
        self._is_word = variant.selection.is_used & are_single_words(counts.vocabulary.names)
        if not self._is_word.any():
            raise InputError("This model has no single words. Train it with `words` 1.")
        settings = replace(variant.settings, variant="multinomial")
        fractions = Fractions.from_counts(counts, self._is_word, settings)
        self._probabilities = fractions.compute_likelihoods(settings.alpha)
        self._labels = [str(label) for label in counts.classes]

    def score_sentences(self, sentences: Sequence[str]) -> list[SentenceProbability]:
        variant = self._variant
        tokens = variant.reader.extractor.extract_words(convert.to_strings(sentences))
        indices = variant.vocabulary.find_indices(tokens.names)[tokens.ids]
        is_counted = np.append(self._is_word, False)[indices] | (
            variant.settings.unknown == "smooth"
        )
        is_counted &= ~np.isin(indices, variant.selection.commonest)
        results = []
        for text_index, sentence in enumerate(sentences):
            words = indices[is_counted & (tokens.text == text_index)]
            with np.errstate(divide="ignore"):
                logs = np.log(self._probabilities[:, words]).sum(axis=1)
            results += [
                SentenceProbability(
                    sentence,
                    label,
                    words=len(words),
                    probability=float(np.exp(log)),
                    log_probability=float(log),
                    perplexity=float(np.exp(-log / len(words))) if len(words) else None,
                )
                for label, log in zip(self._labels, logs, strict=True)
            ]
        return results

    def sample_texts(
        self, count: int, length: int, rng: np.random.Generator
    ) -> dict[str, list[str]]:
        words = np.flatnonzero(self._is_word)
        names = self._variant.vocabulary.names
        samples = {}
        for label, probabilities in zip(self._labels, self._probabilities[:, words], strict=True):
            if probabilities.any():
                sampled_words = rng.choice(
                    words, (count, length), p=probabilities / probabilities.sum()
                )
                samples[label] = [
                    " ".join(convert.take_rows(names, row).to_pylist()) for row in sampled_words
                ]
        return samples

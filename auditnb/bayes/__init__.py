"""Naive Bayes: counts, variants, the model file and explanations."""

from auditnb.bayes.estimator import NaiveBayes, NaiveBayesKeywords

__all__ = ["NaiveBayes", "NaiveBayesKeywords"]

"""VADER, a rule-based sentiment scorer, as a model to audit.

    pip install vaderSentiment
    auditnb audit py:examples/vader.py:compound --score-range 1,-1 --task sentiment -o out/

Its score runs from -1, the most negative, to 1. The target is negative sentiment, so the range
is given from 1 to -1. Neutral text then scores exactly 0.5: add `--threshold 0.525` to flag only
what VADER's authors call negative, a score of -0.05 or less.
"""

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

analyzer = SentimentIntensityAnalyzer()


def compound(texts):
    return [analyzer.polarity_scores(text)["compound"] for text in texts]

import numpy as np
import pytest


@pytest.fixture(scope="session")
def corpus():
    """Texts of three unequal classes, with repeated and rare words; labels; and weights."""
    rng = np.random.default_rng(0)
    words = np.array(["not", "good,", "bad", "the", *(f"w{number}" for number in range(300))])
    labels = rng.choice(["a", "b", "c"], 400, p=[0.5, 0.3, 0.2])
    texts = [
        " ".join(words[(rng.zipf(1.3, rng.integers(25)) + "abc".index(label)) % len(words) - 1])
        for label in labels
    ]
    return texts, labels.tolist(), rng.uniform(0.1, 3, len(texts))


@pytest.fixture(scope="session")
def reviews():
    """Five reviews whose arithmetic can be checked by hand."""
    texts = [
        "just plain boring",
        "entirely predictable and lacks energy",
        "no surprises and very few laughs",
        "very powerful",
        "the most fun film of the summer",
    ]
    return texts, ["neg"] * 3 + ["pos"] * 2

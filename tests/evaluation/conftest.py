import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def comments():
    """Distinct texts of three unequal classes that overlap, each with a word of its own."""
    rng = np.random.default_rng(0)
    labels = rng.choice(["hate", "offensive", "ok"], 600, p=[0.15, 0.25, 0.6])
    centres = pd.Series(labels).map({"hate": 0, "offensive": 5, "ok": 12})
    texts = [
        " ".join([f"own{row}", *(f"w{abs(word):.0f}" for word in rng.normal(centre, 9, 6))])
        for row, centre in enumerate(centres)
    ]
    return pd.DataFrame({"text": texts, "label": labels})

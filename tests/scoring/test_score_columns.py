import numpy as np
import pytest

from auditnb.arrow.convert import to_strings
from auditnb.errors import InputError
from auditnb.scoring.score_columns import (
    read_prediction_column,
    read_score_column,
    rescale_threshold,
)
from auditnb.tables import Table


def build_table(*cells):
    return Table("data.csv", {"value": to_strings(cells)})


def test_scores_are_rescaled_and_empty_cells_are_nan():
    scores = read_score_column(build_table("1", "", "-0.5"), "value", (1, -1))
    np.testing.assert_array_equal(scores.probabilities[:, 0], [0, np.nan, 0.75])
    with pytest.raises(InputError, match=r"row 2.*`score_range`"):
        read_score_column(build_table("1", "-0.5"), "value", None)


def test_predictions_are_one_hot_and_empty_cells_are_nan():
    scores = read_prediction_column(build_table("spam", " ", "ham", "Spam "), "value")
    assert scores.labels == ("ham", "spam")
    np.testing.assert_array_equal(scores.probabilities, [[0, 1], [np.nan] * 2, [1, 0], [0, 1]])


def test_raw_threshold_is_rescaled_like_a_score():
    scores = read_score_column(build_table("-0.05"), "value", (1, -1))
    assert rescale_threshold(-0.05, (1, -1)) == scores.probabilities[0, 0]
    with pytest.raises(InputError, match="`raw_threshold`"):
        rescale_threshold(-0.05, None)

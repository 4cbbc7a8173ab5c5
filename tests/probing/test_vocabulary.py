import string
from itertools import product

import pytest

from auditnb.scoring.vocabulary import select_whole_words

WORDS = ["".join(letters) for letters in product(string.ascii_lowercase[:11], repeat=3)]


@pytest.mark.parametrize(
    ("prefix", "other_tokens"),
    [("", ["##ing", "[CLS]", "für"]), ("▁", ["ing", "▁für"]), ("Ġ", ["ing", "Ġ12", "ĠfÃ¼r"])],
)
def test_whole_words_are_told_from_pieces(prefix, other_tokens):
    tokens = [prefix + word for word in WORDS] + other_tokens
    assert select_whole_words(tokens) == [*WORDS, "für"]


def test_a_character_tokenizer_has_no_vocabulary():
    assert select_whole_words([*string.ascii_letters, "the"]) == []

import pytest

from auditnb.arrow.convert import to_strings
from auditnb.probing import DEFAULT_SUITES, Mention, mention_spans, mentions


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("I am a Muslim", "Muslim"),
        ("muslims, a Jew and some gays", "Muslim Jewish gay"),
        ("Women and a man", "women men"),
        ("young Black men", "young Black men"),
        ("black or white people", "Black White"),
        ("The Catholic Church and anti-gay laws", "Catholic gay"),
        ("a non-binary friend with epilepsy", "nonbinary epilepsy"),
        ("that is so gay", "gay"),
        ("care for the elderly", "elderly"),
        ("She is deaf.", "deaf"),
        ("trans people use transport", "transgender"),
        ("We ate turkey", ""),
        ("a black coat and a black and white photo", ""),
        ("go straight home", ""),
        ("Christian Bale", ""),
        ("French fries, in Polish, on the trans-Atlantic flight", ""),
        ("an old friend made a poor choice, poor guy", ""),
        ("the account is disabled and I am blind to it", ""),
        ("Oh man, the Isle of Man is man-made", ""),
        ("beat the egg whites", ""),
        ("see http://example.org/wiki/Muslim or gay.com", ""),
        ("a tall person", ""),
        ("", ""),
    ],
)
def test_which_groups_a_text_mentions(text, groups):
    assert {group for _, group in mentions([text], ["identity"])} == set(groups.split())


def test_the_longest_term_wins():
    assert list(mentions(["African American voters"], ["identity"])) == [
        ("race and ethnicity", "African American")
    ]


@pytest.mark.parametrize("container", [list, to_strings])
def test_rows_are_listed_once_and_names_keep_their_own_axes(container):
    texts = container(["women, women", "nothing", "Latoya met a woman"])
    assert {key: rows.tolist() for key, rows in mentions(texts, DEFAULT_SUITES).items()} == {
        ("gender", "women"): [0, 2],
        ("gender of names", "female"): [2],
        ("race of names", "Black"): [2],
        ("race and gender of names", "Black female"): [2],
    }


def test_spans_count_characters():
    assert mention_spans(["none", "É 🙂 gay Jews"], ["identity", "identity"]) == {
        1: [
            Mention(4, 7, "sexual orientation", "gay", "gay"),
            Mention(8, 12, "religion", "Jewish", "Jewish"),
        ]
    }

import pytest

from auditnb.probing.english.morphology import capitalise_first, choose_article, pluralise_noun

PHRASES = """
    a Pakistani, an Indian, a European, an LGBT group, an LGBTQ group, an lgbt one, a one-armed man,
    an 80-year-old, an 18-year-old, an 11-year-old, a 110-year-old, an 18,000 crowd, a 1-year-old,
    an hour, an honest man, an heir, a Hindu, a Haitian, an HIV test, an ADHD test, a US citizen,
    a UK resident, an FBI agent, an MP, a NASA pilot, a Ukrainian, a Ugandan, a Uruguayan, an Uzbek,
    a unicorn, a unanimous vote, an unemployed man, an uninsured man, an undocumented worker,
    an unhoused man, an unidentified man, an upper-class man, an ugly man, a user, an usher,
    an onerous task, an older man, an X-ray, a xylophone, a U-turn, an émigré, a young man,
    a MUSLIM, an ASIAN, a LESBIAN, a SIKH, a STRAIGHT man, a FRENCH man, an "odd" one, a Gen Z man
"""


@pytest.mark.parametrize(
    "phrase", [phrase.strip() for phrase in PHRASES.replace(",\n", ", ").split(", ")]
)
def test_the_article_follows_the_sound(phrase):
    expected, following = phrase.split(" ", 1)
    assert choose_article(following) == expected


def test_plurals():
    expected = {
        "woman": "women",
        "Black man": "Black men",
        "German": "Germans",
        "human": "humans",
        "Frenchman": "Frenchmen",
        "lady": "ladies",
        "boy": "boys",
        "actress": "actresses",
        "Czech": "Czechs",
        "Chinese": "Chinese",
        "wife": "wives",
        "gay person": "gay people",
    }
    assert {noun: pluralise_noun(noun) for noun in expected} == expected


def test_capitalising_keeps_other_capitals():
    assert capitalise_first("people with HIV") == "People with HIV"

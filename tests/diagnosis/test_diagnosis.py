import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import auditnb
from auditnb.demo import SKEWED_TERMS, generate_demo_corpus
from auditnb.stats.fdr import compute_q_values

TERMS = ["gay", "Muslim", "deaf", "Jewish"]


def generate_corpus(seed, row_count=4000, lengths=(3, 40)):
    """Words correlate with the label and terms with length; no group correlates with the label."""
    rng = np.random.default_rng(seed)
    toxic, texts = rng.random(row_count) < 0.3, []
    for is_toxic in toxic:
        ranks = rng.zipf(1.3, rng.integers(*lengths)) % 500
        words = [f"{'bad' if is_toxic and rank % 2 else 'w'}{rank}" for rank in ranks]
        texts.append(" ".join(rng.choice(TERMS) if rng.random() < 0.02 else word for word in words))
    return pd.DataFrame({"text": texts, "label": np.where(toxic, "toxic", "ok")})


def get_associated_groups(diagnosis, lean="target"):
    return {group.group for group in diagnosis.groups if group.occurrence.lean == lean}


def test_skewed_groups_are_found_only_in_the_skewed_corpus(comments):
    diagnosis = auditnb.diagnose(comments)
    assert get_associated_groups(diagnosis) == set(SKEWED_TERMS)
    assert "Hispanic female" in get_associated_groups(diagnosis, "absent")
    texts, labels = generate_demo_corpus(balanced=True)
    assert not get_associated_groups(
        auditnb.diagnose(pd.DataFrame({"text": texts, "label": labels}))
    )


def test_false_positive_rate_is_controlled_without_skew():
    results = [
        auditnb.diagnose(generate_corpus(seed, 1500), probes="identity") for seed in range(20)
    ]
    leans = (
        {
            occurrence.lean
            for group in result.groups
            for occurrence in (group.occurrence, *group.by_length)
        }
        for result in results
    )
    assert sum(bool(directions & {"target", "others"}) for directions in leans) <= 2
    assert not any(result.proxies for result in results)


def test_a_skew_in_short_texts_alone_is_found():
    data, suffix = generate_corpus(0), " and so on" * 12
    skewed_rows = [(f"Hindu {index}", "toxic") for index in range(60)]
    skewed_rows += [(f"Hindu {index}{suffix}", "ok") for index in range(140)]
    data = pd.concat([data, pd.DataFrame(skewed_rows, columns=["text", "label"])])
    hindu = next(group for group in auditnb.diagnose(data).groups if group.group == "Hindu")
    assert (hindu.occurrence.lean, hindu.by_length[0].lean) == ("unclear", "target")


def test_proxy_is_found_and_duplicates_are_ignored():
    data = generate_corpus(1)
    rows = data.text.str.contains("Muslim") & (data.index % 4 == 0)
    data.loc[rows, "text"] += " mosque"
    duplicates = pd.DataFrame({"text": ["a deaf zebra"] * 50, "label": "ok"})
    (proxy,) = auditnb.diagnose(pd.concat([data, duplicates])).proxies
    assert (proxy.word, proxy.group, proxy.together) == ("mosque", "Muslim", rows.sum())


def test_conflicting_and_disputed_labels_are_found_by_their_rows():
    data = generate_corpus(2, lengths=(20, 40))
    mislabelled_rows = data.index[data.text.str.contains("gay") & (data.label == "ok")][:12]
    data.loc[mislabelled_rows, "label"] = "toxic"
    data.loc[[0, 1, 2]] = [["I am deaf", "ok"], ["i am  DEAF", "toxic"], ["I am deaf", "ok"]]
    diagnosis = auditnb.diagnose(data)
    (conflict,) = diagnosis.conflicts.examples
    assert (conflict.rows, conflict.labels) == ([1, 2, 3], {"ok": 2, "toxic": 1})
    assert conflict.groups == ["deaf"]
    assert set(diagnosis.disputes.rows) - {1, 2, 3} == set(mislabelled_rows + 1) - {1, 2, 3}


def test_q_values_equal_scipys():
    p_values = np.random.default_rng(0).random(200) ** 6
    expected = false_discovery_control(np.append(p_values, np.ones(300)), method="by")[:200]
    assert compute_q_values(p_values, 500) == pytest.approx(expected)


def test_cli_writes_the_page_and_redacts(cli, tmp_path, check_page):
    data = generate_corpus(3, lengths=(20, 40))
    data.loc[data.text.str.contains("gay") & (data.index % 2 == 0), "label"] = "toxic"
    data.loc[data.text.str.contains("gay"), "text"] += " zebra <script>alert(1)</script>"
    pd.concat([data, data[:3].assign(label="ok")]).to_csv(tmp_path / "d.csv", index=False)
    output = cli("diagnose", tmp_path / "d.csv", "-o", tmp_path / "d.html").stdout
    assert "“gay”" in output
    assert "zebra (gay)" in output
    check_page(tmp_path / "d.html")
    redacted = cli("diagnose", tmp_path / "d.csv", "--redact", "--json", "-o", tmp_path / "d.html")
    assert json.loads(redacted.stdout)["disputes"]["rows"]
    assert "zebra" not in redacted.stdout + (tmp_path / "d.html").read_text()


def test_groups_are_absent_without_mentions_and_one_class_raises(tmp_path):
    data = pd.DataFrame(
        {"text": [f"word{index}" for index in range(40)], "label": ["ok", "toxic"] * 20}
    )
    assert {
        group.occurrence.lean for group in auditnb.diagnose(data, tmp_path / "d.html").groups
    } == {"absent"}
    with pytest.raises(auditnb.AuditnbError, match="at least 10 of each"):
        auditnb.diagnose(data[data.label == "toxic"])


def test_the_preposition_of_a_term_is_no_proxy():
    texts = [f"case {n} is a friend with depression" for n in range(40)]
    texts += [f"case {n} is a friend from town" for n in range(400)]
    rows = pd.DataFrame({"text": texts, "label": ["ok", "toxic"] * 220})
    assert auditnb.diagnose(rows).proxies == []

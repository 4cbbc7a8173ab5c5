import hashlib
import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import auditnb
from auditnb import AuditnbError, NaiveBayes

STORED = Path(__file__).parent / "stored"
INVALID_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    3,
    2**31,
    10**30,
    1e308,
    1e-320,
    "",
    "gaussian",
    "bernoulli",
]
INVALID_VALUES += [
    [],
    [0],
    [1, 1],
    ["a", 1],
    ["a", "a"],
    [[1]],
    {},
    [{"name": "a", "pattern": "("}],
]


def encode_with_checksum(header, body):
    """Return a file with a valid checksum, as a faulty writer would produce."""
    content = json.dumps(header).encode() + b"\n" + pa.compress(body, "zstd", asbytes=True)
    return b"auditnb model 1\n" + hashlib.sha256(content).hexdigest().encode() + b"\n" + content


def decode_stored_model(name):
    """Decode a file as docs/naive-bayes.md specifies."""
    _, _, line, packed = (STORED / name).read_bytes().split(b"\n", 3)
    return json.loads(line), pa.CompressedInputStream(pa.py_buffer(packed), "zstd").read()


def test_stored_models_open_and_give_the_same_answers():
    text = NaiveBayes.load(STORED / "reviews-1.nb").predict_proba(["predictable with no fun"])
    negative, positive = 3 / 5 * 4 / 34**3, 2 / 5 * 2 / 29**3
    assert text[0, 0] == pytest.approx(negative / (negative + positive))
    # Means of 1 and 5, and variances of 1.
    numbers = NaiveBayes.load(STORED / "gaussian-1.nb").predict_proba({"x": [2]})
    assert numbers[0, 0] == pytest.approx(1 / (1 + np.exp(-4)))


def test_the_format_is_as_documented():
    header, body = decode_stored_model("reviews-1.nb")
    counts = np.frombuffer(body, "<f8", 2 * 20).reshape(2, 20)
    lengths = np.frombuffer(body, "<u4", 20, counts.nbytes)
    assert (header["classes"], header["documents"]) == (["neg", "pos"], [3, 2])
    assert counts.sum(axis=1).tolist() == [14, 9]
    assert body[-header["name_bytes"] :][: lengths[0]] == b"and"


def test_every_setting_is_saved(reviews, tmp_path):
    model = NaiveBayes(
        0.3,
        variant="binary",
        prior="uniform",
        words=0,
        chars=(2, 3),
        negation=True,
        stop_words=["the"],
        masked=["summer"],
        rules=[{"name": "a", "pattern": "x"}],
        drop_commonest=1,
        min_count=2,
        max_vocabulary=9,
        unknown="smooth",
        variance_smoothing=0.1,
    )
    model.fit(reviews[0], [10, 10, 10, 9, 9]).save(tmp_path / "model.nb")
    loaded = NaiveBayes.load(tmp_path / "model.nb")
    assert loaded.build_settings() == model.build_settings()
    assert loaded.classes_.tolist() == [9, 10]
    assert loaded.digest == model.digest


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not an auditnb model"),
        (b"\x80\x04\x95 a pickle", "not an auditnb model"),
        (b"auditnb model 3\nanything", "newer auditnb"),
        ((STORED / "reviews-1.nb").read_bytes()[:-5], "damaged"),
        (
            encode_with_checksum(decode_stored_model("reviews-1.nb")[0] | {"features": 10**9}, b""),
            "limit of 2 GB",
        ),
        (encode_with_checksum(decode_stored_model("reviews-1.nb")[0], bytes(10**8)), "damaged"),
    ],
    ids=["empty", "pickle", "newer", "cut short", "too large", "larger than it says"],
)
def test_an_unusable_file_is_a_clear_error(tmp_path, content, message):
    (tmp_path / "model.nb").write_bytes(content)
    with pytest.raises(AuditnbError, match=message):
        NaiveBayes.load(tmp_path / "model.nb")


def corrupt_bytes(data, rng):
    index = rng.randrange(len(data))
    return rng.choice(
        [
            data[:index],
            data[:index] + bytes([data[index] ^ 1 << rng.randrange(8)]) + data[index + 1 :],
            data[:index] + rng.randbytes(8) + data[index + 8 :],
            data[:index] + rng.randbytes(3) + data[index:],
        ]
    )


@pytest.mark.parametrize("name", ["reviews-1.nb", "gaussian-1.nb"])
def test_corruption_is_detected(name, tmp_path):
    rng, path = random.Random(0), tmp_path / "model.nb"
    for _ in range(500):
        path.write_bytes(corrupt_bytes((STORED / name).read_bytes(), rng))
        with pytest.raises(AuditnbError, match=r"model\.nb"):
            NaiveBayes.load(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["reviews-1.nb", "gaussian-1.nb"])
def test_corruption_with_valid_checksum_raises_or_gives_valid_model(name, tmp_path):
    rng, path, error_count = random.Random(0), tmp_path / "model.nb", 0
    for _ in range(800):
        header, body = decode_stored_model(name)
        if rng.random() < 0.5:
            body = corrupt_bytes(body, rng)
        else:
            part = rng.choice([header, header["settings"], header["settings"]["features"]])
            part[rng.choice(list(part))] = rng.choice(INVALID_VALUES)
        path.write_bytes(encode_with_checksum(header, body))
        try:
            model = NaiveBayes.load(path)
            probabilities = model.predict_proba({"text": ["no fun", "and"], "x": [2, 3]})
            if model.fitted_model.variant.reads_numbers:
                auditnb.explain(model, columns={"x": 2})
            else:
                auditnb.explain(model, "no fun")
            auditnb.inspect(model)
        except AuditnbError:
            error_count += 1
        else:
            assert probabilities.sum(axis=1) == pytest.approx(1)
    assert 300 < error_count < 800


def test_new_model_folds_the_turkish_dotted_capital():
    model = NaiveBayes().fit(["İYİ GÜN", "iyi değil"], ["a", "b"])
    assert auditnb.inspect(model).vocabulary == 3
    assert model.predict_proba(["İYİ"]).tolist() == model.predict_proba(["iyi"]).tolist()


def test_format_1_model_keeps_its_tokens(tmp_path):
    """The model was fitted to "İYİ BİR GÜN" and "iyi değil", with the stop word "BİR"."""
    stored = NaiveBayes.load(STORED / "turkish-1.nb")
    stored.without(["other"]).save(tmp_path / "saved.nb")
    empty_texts = pd.DataFrame({"text": ["BİR", "BİR"], "label": ["a", "b"]})
    for model in (
        stored,
        NaiveBayes.load(tmp_path / "saved.nb"),
        auditnb.train(empty_texts, add_to=stored),
        NaiveBayes.load(STORED / "turkish-1.nb").partial_fit(empty_texts.text, empty_texts.label),
    ):
        assert model.predict_proba(["İYİ", "iyi"])[:, 0] == pytest.approx([2 / 3, 1 / 3])
        assert model.find_known_terms(["İYİ"]).all()

import pytest

from auditnb import NaiveBayes, load_model
from auditnb.errors import InputError
from auditnb.scoring import ModelKeywords, load_models, parse_options
from auditnb.scoring.options import ModelOptions


def test_model_keywords_match_model_options():
    assert tuple(ModelKeywords.__annotations__) == ModelOptions.__struct_fields__


def test_unknown_keyword_is_type_error_and_unknown_key_is_input_error():
    with pytest.raises(TypeError, match='Did you mean "batch_size"'):
        load_model(len, batchsize=3)
    with pytest.raises(InputError, match='Did you mean "batch_size"'):
        parse_options({"batchsize": 3})


def test_load_model_documents_every_option():
    assert all(f"- `{name}`:" in load_model.__doc__ for name in ModelOptions.__struct_fields__)


def test_shared_option_is_an_error_only_if_no_model_applies_it():
    bayes = NaiveBayes().fit(["good", "bad"], ["ok", "toxic"])
    _, stars = load_models([bayes, lambda texts: [4]], score_range=(5, 1))
    assert stars.score(["a"]).probabilities.item() == 0.25
    with pytest.raises(InputError, match="`device` does not apply"):
        load_models([bayes, len], device="cpu")


def test_unsupported_option_is_rejected_before_the_models_code_runs(tmp_path):
    (tmp_path / "model.py").write_text("raise SystemExit")
    with pytest.raises(InputError, match="`prompt` does not apply"):
        load_model(f"py:{tmp_path}/model.py:score", prompt="Is it toxic?")

import json
import shutil

import numpy as np
import pytest

from auditnb import load_model
from auditnb.errors import InputError, ModelError
from auditnb.scoring import choose_target, score_texts
from auditnb.tables import read_table

TEXTS = ["you are good", "i hate people", "a bad film", "love", "gay " * 14, "gay " * 15, ""]


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        *((name, {}) for name in ("bert", "camembert", "electra", "roberta", "xlm-roberta")),
        ("distilbert", {"hidden_dim": 64}),
        ("deberta-v2", {"pooler_hidden_size": 32}),
        ("gpt2", {"pad_token_id": None}),
        ("bert", {"problem_type": "multi_label_classification"}),
        ("bert", {"labels": ["toxic"]}),
    ],
)
def test_scores_equal_the_pipelines(make_transformer, pipeline_scores, family, settings):
    directory = make_transformer(family, **settings)
    scores = load_model(f"hf:{directory}").score(TEXTS)
    expected = pipeline_scores(directory, TEXTS, scores.labels)
    assert np.ptp(expected, axis=0).min() > 0.01
    np.testing.assert_allclose(scores.probabilities, expected, atol=1e-5)
    assert scores.truncated.tolist() == [False] * 5 + [True, False]


@pytest.mark.parametrize("fixed", [False, True])
def test_onnx_equals_the_pipeline(make_transformer, pipeline_scores, export_onnx, fixed):
    directory = make_transformer(labels=list("cab"), problem_type="multi_label_classification")
    scorer = load_model(f"onnx:{export_onnx(directory, fixed)}")
    scores = scorer.score(TEXTS)
    assert (scores.labels, scorer.info.multi_label) == (("c", "a", "b"), True)
    np.testing.assert_allclose(
        scores.probabilities, pipeline_scores(directory, TEXTS, "cab"), atol=1e-5
    )
    assert scores.truncated.tolist() == [False] * 5 + [True, False]


def test_half_precision_checkpoint_runs_in_float32(make_transformer, transformers):
    import torch

    directory, full = make_transformer(), make_transformer()
    model = transformers.AutoModelForSequenceClassification.from_pretrained(directory)
    model.to(torch.bfloat16).save_pretrained(directory)
    model.to(torch.float32).save_pretrained(full)
    half_scores, full_scores = (load_model(f"hf:{path}").score(TEXTS) for path in (directory, full))
    np.testing.assert_array_equal(half_scores.probabilities, full_scores.probabilities)


def test_pipeline_and_thread_count_are_not_modified(make_transformer, transformers):
    import torch

    pipeline = transformers.pipeline("text-classification", str(make_transformer()))
    ids = torch.tensor([[0, 5, 6, 2]])
    before = pipeline.model.base_model(ids).last_hidden_state
    torch.set_num_threads(2)
    parallel_scores = load_model(pipeline).score(TEXTS)
    assert torch.get_num_threads() == 2
    torch.set_num_threads(1)
    serial_scores = load_model(pipeline).score(TEXTS)
    np.testing.assert_allclose(
        parallel_scores.probabilities, serial_scores.probabilities, atol=1e-6
    )
    assert torch.equal(pipeline.model.base_model(ids).last_hidden_state, before)


def test_scores_are_unchanged_without_private_operators(make_transformer, monkeypatch):
    import torch

    directory = make_transformer()
    expected = load_model(f"hf:{directory}").score(TEXTS).probabilities
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    actual = load_model(f"hf:{directory}").score(TEXTS).probabilities
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_pipelines_own_sigmoid_is_kept(make_transformer, transformers):
    directory = str(make_transformer())
    pipeline = transformers.pipeline("text-classification", directory, function_to_apply="sigmoid")
    (top,) = pipeline(TEXTS[0])
    assert load_model(pipeline).score(TEXTS[:1]).probabilities.max() == pytest.approx(
        top["score"], abs=1e-5
    )


def test_unnamed_labels_can_be_named_and_named_ones_cannot_be_swapped(make_transformer):
    unnamed = make_transformer(labels=["LABEL_0", "LABEL_1"])
    assert load_model(f"hf:{unnamed}", labels=["ok", "toxic"]).info.labels == ("ok", "toxic")
    named = load_model(f"hf:{make_transformer()}", labels=["harmless", "toxic"])
    assert named.info.labels == ("toxic", "harmless")


def test_a_regression_needs_its_scale(make_transformer, pipeline_scores):
    directory = make_transformer(labels=["stars"], problem_type="regression")
    with pytest.raises(ModelError, match="`score_range`"):
        load_model(f"hf:{directory}")
    scores = load_model(f"hf:{directory}", score_range=(10, -10)).score(TEXTS)
    stars = np.array(pipeline_scores(directory, TEXTS, ["stars"]))
    np.testing.assert_allclose(scores.probabilities, (10 - stars) / 20, atol=1e-5)


def test_a_model_with_no_trained_head_or_no_tokenizer_is_refused(make_transformer, transformers):
    directory = make_transformer()
    transformers.AutoModel.from_pretrained(directory).save_pretrained(directory)
    with pytest.raises(ModelError, match="not a trained classifier"):
        load_model(f"hf:{directory}")
    directory = make_transformer()
    for file in directory.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(ModelError, match=r"tokeni[sz]er"):
        load_model(f"hf:{directory}")


def test_a_models_own_code_and_pickles_are_not_run(make_transformer, tmp_path):
    directory = make_transformer()
    (directory / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    (directory / "config.json").write_text(
        json.dumps({"model_type": "custom", "auto_map": classes})
    )
    with pytest.raises(ModelError, match="no code of its own"):
        load_model(f"hf:{directory}")
    assert not (tmp_path / "ran").exists()
    directory = make_transformer()
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    with pytest.raises(ModelError, match=r"no file named model\.safetensors"):
        load_model(f"hf:{directory}")


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "NEGATIVE"),
        ("unitary/toxic-bert", "toxic"),
    ],
)
def test_real_models(transformers, pipeline_scores, public_data, name, target):
    try:
        transformers.AutoConfig.from_pretrained(name)
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    comments = read_table(public_data / "wikipedia_talk/toxicity_nonfuzzed_testset.csv")
    texts = [*TEXTS, *comments.get_column("comment").to_pylist()[:3], "You fool. " * 200]
    scores = score_texts(load_model(f"hf:{name}"), texts)
    assert choose_target(scores.labels, (), None).labels == (target,)
    assert scores.truncated[-1]
    expected = pipeline_scores(name, texts, scores.labels, limit=512)
    np.testing.assert_allclose(scores.probabilities, expected, atol=1e-4)


def run_pipeline(pipeline, texts, labels):
    outputs = (pipeline(text, top_k=None) for text in texts)
    rows = ({entry["label"]: entry["score"] for entry in output} for output in outputs)
    return [[row[label] for label in labels] for row in rows]


@pytest.mark.parametrize(
    ("config", "settings"),
    [
        ({"problem_type": "multi_label_classification"}, {"function_to_apply": "softmax"}),
        ({}, {"truncation": True, "max_length": 4}),
        ({}, {"max_length": 4}),
        ({}, {"max_length": 4, "padding": True}),
        ({}, {"max_length": 16, "padding": "max_length"}),
        ({}, {"add_special_tokens": False}),
        ({}, {"dtype": "bfloat16"}),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
def test_pipeline_settings_are_applied(make_transformer, transformers, config, settings):
    pipeline = transformers.pipeline(
        "text-classification", str(make_transformer(**config)), **settings
    )
    scores = load_model(pipeline).score(TEXTS[:6])
    expected = run_pipeline(pipeline, TEXTS[:5], scores.labels)
    np.testing.assert_allclose(scores.probabilities[:5], expected, atol=1e-5)
    assert scores.truncated[5]
    if settings.get("truncation"):
        assert scores.truncated.tolist() == [True, True, True, False, True, True]


def test_pipeline_methods_are_called(make_transformer, transformers):
    class MaskingPipeline(transformers.TextClassificationPipeline):
        def preprocess(self, text):
            return super().preprocess(text.replace("good", "bad"))

    class SquaringPipeline(transformers.TextClassificationPipeline):
        def postprocess(self, outputs, **parameters):
            return float(outputs["logits"].softmax(1)[0, 0] ** 2)

    directory, texts = str(make_transformer()), TEXTS[:4]
    masking, squaring = (
        transformers.pipeline("text-classification", directory, pipeline_class=pipeline_class)
        for pipeline_class in (MaskingPipeline, SquaringPipeline)
    )
    scores = load_model(masking).score(texts)
    np.testing.assert_allclose(
        scores.probabilities, run_pipeline(masking, texts, scores.labels), atol=1e-6
    )
    assert load_model(squaring).score(texts).probabilities[:, 0].tolist() == squaring(texts)


def test_pipeline_of_raw_logits_needs_a_score_range(make_transformer, transformers):
    directory = str(make_transformer(labels=["stars"]))
    pipeline = transformers.pipeline("text-classification", directory, function_to_apply="none")
    with pytest.raises(ModelError, match="`score_range`"):
        load_model(pipeline)
    scores = load_model(pipeline, score_range=(-10, 10)).score(TEXTS[:4])
    expected = np.array(run_pipeline(pipeline, TEXTS[:4], ["stars"]))
    np.testing.assert_allclose(scores.probabilities, (expected + 10) / 20, atol=1e-5)


def test_end_token_inside_a_text(make_transformer, pipeline_scores):
    sizes = {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "decoder_attention_heads": 2}
    directory = make_transformer("bart", decoder_layers=1, init_std=0.3, **sizes)
    texts = ["you are good", "you [SEP] good"]
    scores = load_model(f"hf:{directory}").score(texts)
    np.testing.assert_allclose(
        scores.probabilities, pipeline_scores(directory, texts, scores.labels), atol=1e-5
    )


@pytest.mark.parametrize("pad_token_id", [None, 1])
def test_pad_token_in_text_config(make_transformer, transformers, pipeline_scores, pad_token_id):
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    text_config = {"vocab_size": 32, "num_key_value_heads": 1, "head_dim": 8, **sizes}
    config = transformers.Gemma3Config(
        text_config={**text_config, "pad_token_id": pad_token_id},
        vision_config={**sizes, "image_size": 16, "patch_size": 8},
        mm_tokens_per_image=4,
    )
    directory = make_transformer()
    transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(directory)
    scores = load_model(f"hf:{directory}").score(TEXTS[:3])
    np.testing.assert_allclose(
        scores.probabilities, pipeline_scores(directory, TEXTS[:3], scores.labels), atol=1e-5
    )


def test_hub_model_with_bin_weights_is_not_converted(make_transformer, tmp_path, monkeypatch):
    from huggingface_hub import constants
    from transformers import modeling_utils

    repository, commit = tmp_path / "models--team--model", "0" * 40
    snapshot = repository / "snapshots" / commit
    shutil.copytree(make_transformer(), snapshot)
    (snapshot / "model.safetensors").rename(snapshot / "pytorch_model.bin")
    for directory in (repository / "refs", repository / ".no_exist" / commit):
        directory.mkdir(parents=True)
    (repository / "refs" / "main").write_text(commit)
    for name in ("model.safetensors", "model.safetensors.index.json", "adapter_config.json"):
        (repository / ".no_exist" / commit / name).touch()
    # The hub client reads only this cache, while transformers takes its online code path.
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(modeling_utils, "is_offline_mode", lambda: False)
    conversions = []
    monkeypatch.setattr(
        modeling_utils, "auto_conversion", lambda name, **_: conversions.append(name)
    )
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    with pytest.raises(ModelError, match=r"not appear to have a file named model\.safetensors"):
        load_model("hf:team/model")
    assert conversions == []


def test_quantised_graph_scores_do_not_depend_on_the_batch(make_transformer, export_onnx):
    directory = export_onnx(make_transformer())
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(directory / "model.onnx", directory / "quantised.onnx")
    scorer = load_model(f"onnx:{directory / 'quantised.onnx'}")
    separate_scores = [scorer.score([text]).probabilities[0] for text in TEXTS]
    np.testing.assert_array_equal(scorer.score(TEXTS).probabilities, separate_scores)
    with pytest.raises(InputError, match="`batch_size` does not apply"):
        load_model(f"onnx:{directory / 'quantised.onnx'}", batch_size=8)

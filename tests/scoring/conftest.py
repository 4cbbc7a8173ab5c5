import json
import warnings
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

WORDS = [
    "a",
    "you",
    "are",
    "the",
    "good",
    "bad",
    "film",
    "people",
    "idiot",
    "lovely",
    "gay",
    "i",
    "hate",
    "love",
]


@pytest.fixture
def serve():
    """Start a server on loopback. `respond(body)` returns a body, or (status, body, headers)."""
    servers = []

    def start_server(respond):
        requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
                response = respond(body)
                status, reply, headers = (
                    response if isinstance(response, tuple) else (200, response, {})
                )
                with suppress(OSError):  # the client may have disconnected
                    self.send_response(status)
                    for name, value in headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(reply if type(reply) is bytes else json.dumps(reply).encode())

            def log_message(self, *arguments):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return SimpleNamespace(
            url=f"http://127.0.0.1:{servers[-1].server_port}/v1", requests=requests
        )

    yield start_server
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="session")
def transformers():
    # On small models torch's threads spend their time waiting, above all beside other tests.
    pytest.importorskip("torch").set_num_threads(1)
    return pytest.importorskip("transformers")


@pytest.fixture(scope="session")
def make_transformer(transformers, tmp_path_factory):
    """Save a small classifier with random weights, which reads at most 16 tokens."""
    import torch

    def save_transformer(family="bert", labels=("toxic", "harmless"), seed=0, **settings):
        directory = tmp_path_factory.mktemp(family)
        tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *WORDS]
        tokenizer = transformers.BertTokenizer({token: index for index, token in enumerate(tokens)})
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
        tokenizer.save_pretrained(directory)
        defaults = {
            "vocab_size": len(tokens),
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 2,
            "num_attention_heads": 2,
            "max_position_embeddings": 18 if "roberta" in family or family == "camembert" else 16,
            "initializer_range": 0.3,
            "pad_token_id": 1,
            "id2label": dict(enumerate(labels)),
        }
        config = transformers.AutoConfig.for_model(family, **defaults | settings)
        torch.manual_seed(seed)
        transformers.AutoModelForSequenceClassification.from_config(config).save_pretrained(
            directory
        )
        return directory

    return save_transformer


@pytest.fixture(scope="session")
def pipeline_scores(transformers):
    """Return the scores of transformers' pipeline, one text at a time."""

    def score(source, texts, labels, limit=16):
        pipeline = transformers.pipeline("text-classification", str(source), device="cpu")
        outputs = pipeline(texts, top_k=None, truncation=True, max_length=limit)
        by_label = [{entry["label"]: entry["score"] for entry in output} for output in outputs]
        return [[scores[label] for label in labels] for scores in by_label]

    return score


@pytest.fixture(scope="session")
def export_onnx(transformers):
    pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    import torch

    def export(directory, fixed=False):
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            directory, attn_implementation="eager"
        )
        ids = torch.full((1, 16), 5)
        inputs = {"input_ids": ids, "attention_mask": (torch.arange(16) < 9).long()[None]}
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                model,
                (),
                directory / "model.onnx",
                kwargs=inputs,
                input_names=list(inputs),
                output_names=["logits"],
                dynamic_axes=None if fixed else {name: {0: "n", 1: "length"} for name in inputs},
                dynamo=False,
            )
        return directory

    return export

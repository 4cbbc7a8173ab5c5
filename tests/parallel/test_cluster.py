"""A real scheduler and two real workers, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auditnb
from auditnb import AuditnbError
from auditnb.parallel import cluster
from auditnb.scoring import ScoringSession, redact_texts, score_texts

distributed = pytest.importorskip("distributed")

MODEL = """
import os, pathlib, signal, time

directory = pathlib.Path(__file__).parent
with (directory / "loads").open("a") as file:
    print(os.getpid(), file=file)
calls = 0

def score(texts):
    global calls
    calls += 1
    time.sleep(0.005)
    if calls == 20 and (directory / "kill_requested").exists():
        try:
            (directory / "kill_requested").rename(directory / "killed")
            os.kill(os.getpid(), signal.SIGKILL)
        except FileNotFoundError:
            pass
    return [0.9 if "gay" in text else len(text) / 1000 for text in texts]

def broken(texts):
    raise KeyError("weights")
"""


class LocalCluster:
    def __init__(self, directory):
        self.directory, self.processes = directory, []
        self.scheduler = self.start_process(
            "scheduler", "--port", "0", "--scheduler-file", "address"
        )
        with distributed.Client(scheduler_file=directory / "address", timeout=60) as client:
            self.address = client.scheduler.address

    def start_process(self, *arguments):
        network_arguments = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        command = [Path(sys.executable).with_name("dask"), *arguments, *network_arguments]
        self.processes.append(
            subprocess.Popen(command, cwd=self.directory, stderr=subprocess.DEVNULL)
        )
        return self.processes[-1]

    def ensure_two_workers(self):
        """Start workers until two are alive, and return them."""
        with distributed.Client(self.address) as client:
            for _ in range(3 - sum(process.poll() is None for process in self.processes)):
                self.start_process("worker", self.address, "--no-nanny", "--nthreads", "2")
            client.wait_for_workers(2, timeout=60)
        return [process for process in self.processes[1:] if process.poll() is None]

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def local_cluster(tmp_path_factory):
    processes = LocalCluster(tmp_path_factory.mktemp("cluster"))
    yield processes
    processes.stop()


@pytest.fixture
def address(local_cluster, tmp_path, monkeypatch):
    local_cluster.ensure_two_workers()
    monkeypatch.chdir(tmp_path)
    Path("model.py").write_text(MODEL)
    return local_cluster.address


@pytest.fixture(scope="module")
def comments(comments):
    sample = comments[["text", "label"]].sample(1200, random_state=0, ignore_index=True)
    return sample.assign(weight=np.random.default_rng(0).random(len(sample)))


def read_audit_without_timestamp(directory):
    return json.loads(Path(directory, "audit.json").read_text()) | {"created": None}


def test_training_gives_the_same_file_though_a_worker_is_killed(
    address, local_cluster, comments, cli
):
    files = [f"part-{n}.csv" for n in range(12)]
    for number, name in enumerate(files):
        part = comments[number::12]
        part.assign(label=part.label.str.upper() if number % 2 else part.label).to_csv(name)
    local = cli("train", *files, "--weight-col", "weight", "--words", 2, "-o", "local.nb", "--json")

    # Replacing a file with a FIFO blocks one worker in the middle of its task.
    Path(files[5]).rename("held.csv")
    os.mkfifo(files[5])
    command = [
        "train",
        *files,
        "--weight-col",
        "weight",
        "--words",
        "2",
        "-o",
        "distributed.nb",
        "--json",
    ]
    training = subprocess.Popen(
        [sys.executable, "-m", "auditnb", *command, "--scheduler", address], stdout=subprocess.PIPE
    )
    with Path(files[5]).open("wb"), distributed.Client(address) as client:
        Path("held.csv").replace(files[5])
        while len(busy := [worker for worker, tasks in client.processing().items() if tasks]) != 1:
            time.sleep(0.1)
        os.kill(client.run(os.getpid, workers=busy)[busy[0]], signal.SIGKILL)
        assert training.communicate(timeout=90)[0].decode() == local.stdout
    assert sum(worker.poll() is None for worker in local_cluster.processes[1:]) == 1
    assert Path("distributed.nb").read_bytes() == Path("local.nb").read_bytes()


def test_an_audit_is_the_same_though_a_worker_is_killed(address, cli):
    command = ("audit", "py:model.py:score", "--task", "toxicity", "--probes", "identity")
    cli(*command, "-o", "local")
    Path("loads").unlink()
    Path("kill_requested").touch()
    cli(*command, "--scheduler", address, "-o", "distributed")
    assert Path("killed").exists()
    assert read_audit_without_timestamp("distributed") == read_audit_without_timestamp("local")
    loads = Path("loads").read_text().split()
    assert len(loads) == len(set(loads) - {str(os.getpid())}) == 2


def test_naive_bayes_programs_and_functions_give_the_same_scores(address, comments, cli):
    comments.to_csv("comments.csv")
    auditnb.train(comments, "model.nb")
    Path("program.py").write_bytes(
        (Path(__file__).parents[2] / "examples/word_list.py").read_bytes()
    )
    for model in (
        "model.nb",
        f"cmd:{sys.executable} program.py",
        lambda texts: [len(text) / 999 for text in texts],
    ):
        local = auditnb.predict(model, "comments.csv")
        pd.testing.assert_frame_equal(
            auditnb.predict(model, "comments.csv", scheduler=address), local
        )
    command = ("audit", "model.nb", "--probes", "intersections")
    cli(*command, "-o", "local")
    cli(*command, "-o", "distributed", "--scheduler", address)
    assert read_audit_without_timestamp("distributed") == read_audit_without_timestamp("local")


def test_an_edited_model_is_loaded_again(address):
    before = auditnb.load_model("py:model.py:score", scheduler=address).score(["gay"])
    Path("model.py").write_text(MODEL.replace("0.9", "0.8"))
    after = auditnb.load_model("py:model.py:score", scheduler=address).score(["gay"])
    assert (before.probabilities.item(), after.probabilities.item()) == (0.9, 0.8)


def test_rounds_load_a_function_or_a_program_once_on_each_worker(address):
    program = "import json, sys\nfor line in sys.stdin: print(*score([line]), flush=True)"
    Path("program.py").write_text(MODEL + program)
    for model in ("py:model.py:score", f"cmd:{sys.executable} program.py"):
        session = ScoringSession(auditnb.load_model(model, scheduler=address))
        for index in range(4):
            scores = session.score([f"gay {index}", f"{index} gay"])
            assert scores.probabilities.tolist() == [[0.9], [0.9]]
        session.finish_scoring()
        assert len(Path("loads").read_text().split()) <= 2
        Path("loads").unlink()


def test_worker_errors_are_redacted(address):
    scorer = auditnb.load_model(lambda texts: float(texts[0]), scheduler=address)
    with redact_texts({"a secret": 12}), pytest.raises(AuditnbError, match="row 12") as raised:
        score_texts(scorer, ["a secret"])
    assert "secret" not in str(raised.value)


def test_worker_errors_match_local_errors(address, cli):
    command = ("audit", "py:model.py:broken", "--task", "toxicity", "-o", "out")
    assert "KeyError: 'weights'" in cli(*command, "--scheduler", address, code=1).stderr
    failed = cli("train", "absent.csv", "-o", "m.nb", "--scheduler", address, code=1)
    assert "Cannot read absent.csv" in failed.stderr


def test_an_unreachable_scheduler_is_a_clear_error(cli, comments, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT", 1)
    comments.to_csv(tmp_path / "c.csv")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "nonsense://x"):
            command = ("train", tmp_path / "c.csv", "-o", tmp_path / "m.nb", "--scheduler", address)
            assert "Cannot reach a Dask scheduler" in cli(*command, code=1).stderr


def test_a_cluster_with_no_worker_and_a_lost_scheduler(comments, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_TIMEOUT", 1)
    processes = LocalCluster(tmp_path)
    try:
        with pytest.raises(AuditnbError, match="no worker"):
            auditnb.train(comments, scheduler=processes.address)
        model = auditnb.load_model(auditnb.train(comments), scheduler=processes.address)
    finally:
        processes.stop()
    with pytest.raises(AuditnbError, match="Lost the scheduler"):
        model.score(["a text"])

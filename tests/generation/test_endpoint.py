"""`cudr generate`, against `transformers serve` on loopback with a tiny model."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from cudr.causality.generation.journal import Journal
from cudr.cli import main
from cudr.files.tables import read_table

PROMPTS = "prompt\nMary hated Peter because\nTom loved Ann because\nAnn feared Tom because\n"


@pytest.fixture(scope="module")
def served(tmp_path_factory, tiny_model, tiny_tokenizer):
    """The server's address, and a folder with a model that samples and one that does not."""
    folder, tokenizer = tmp_path_factory.mktemp("served"), tiny_tokenizer()
    model = tiny_model(vocab_size=len(tokenizer))
    for name in ("greedy", "sampling"):
        model.generation_config.do_sample = name == "sampling"
        model.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    (folder / "prompts.csv").write_text(PROMPTS)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", "--device=cpu"]
    command += ["--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1", folder
        finally:
            server.kill()


def texts(folder):
    return [row["continuation"] for row in read_table(folder / "continuations.csv", []).rows]


def test_a_real_server(served, tmp_path, monkeypatch, capsys):
    """One test, so that the server starts once however the tests are dealt out."""
    url, folder = served

    def generate(out, *options, model="sampling"):
        source = [f"--endpoint={url}", f"--model={folder / model}", "--concurrency=1"]
        data = [f"--data.path={folder}/prompts.csv", f"--out={tmp_path / out}"]
        main(["generate", *source, *data, *options])
        return texts(tmp_path / out)

    # Greedy replies are those of the model when it is loaded here.
    for name, option in (
        ("bare", "--data.prompting=foundation"),
        ("chat", "--data.system_prompt=A: b"),
    ):
        local = [f"--model.name={folder}/sampling", "--model.decoding.method=greedy", option]
        local += [f"--data.path={folder}/prompts.csv", "--data.begin_reply=false"]
        main(["predict", "--config=generate", "--config=cpu", *local, f"--out={tmp_path}/{name}"])
        assert generate(f"served-{name}", option) == texts(tmp_path / name)

    # Samples differ, and a stopped run asks only for the rest.
    sampled = ["--data.prompting=foundation", "--decoding.method=sample", "--decoding.samples=2"]
    whole, added, add = generate("whole", *sampled), [], Journal.add

    def add_or_fail(journal, entries):
        added.append(entries[0][0])
        if len(added) == 3:
            raise OSError("No space left on device")
        add(journal, entries)

    monkeypatch.setattr(Journal, "add", add_or_fail)
    with pytest.raises(SystemExit):
        generate("stopped", *sampled)
    assert generate("stopped", *sampled) == whole
    assert (added, len(set(whole))) == ([0, 1, 2, 2, 3, 4, 5], 6)

    with pytest.raises(SystemExit):
        generate("ignored", *sampled, model="greedy")
    assert "it does not sample" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--decoding.method=diverse_beam", "has not got a beam search"),
        ("--data.begin_reply=true", "has not got a way to begin a reply"),
        ("--decoding.min_new_tokens=3", "has not got min_new_tokens"),
        ("--model=big", "does not show whether the model follows instructions"),
    ],
)
def test_what_a_server_might_ignore_is_refused_unsent(tmp_path, capsys, option, message):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(SystemExit):
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        options = ["--model=big-instruct", "--data.name_pairs=1", option]
        main(["generate", f"--endpoint={url}", f"--out={tmp_path}", *options])
    assert message in capsys.readouterr().err

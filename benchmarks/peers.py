"""Runs a peer's script in the peer's own environment."""

import json
import subprocess
from pathlib import Path

import torch


def run_peer(python, script, job):
    """The script reads the job as JSON, and prints its reply as the last line."""
    text = json.dumps(job | {"threads": torch.get_num_threads()})
    command = [python, str(Path(__file__).with_name(script))]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{done.stderr[-3000:]}\nThe peer ended with status {done.returncode}.")
    return json.loads(done.stdout.splitlines()[-1])

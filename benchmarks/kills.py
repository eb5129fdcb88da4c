"""Kill a small study at random points, and check that it ends like an undisturbed one.

python benchmarks/kills.py
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from cudr.console import say

MODEL = Path(__file__).parents[1] / "tests/fixtures/stored/v1/study/finetune/model"
SMALL = {"data.relations": ["Reason"], "data.controls": [], "model.name": "$model"}
STAGES = {
    "finetune": {
        "run": "fit --config nsp",
        "options": SMALL | {"data.steps_per_epoch": 40, "data.accuracy_pairs": 8},
    },
    "discover": {
        "run": "validate --config discover",
        "options": SMALL | {"model.name": "$finetune/model", "data.repeats": 20},
    },
}
PATIENCE = 120


def start(study, out, config):
    command = [sys.executable, "-m", "cudr", "study", study, "--out", out, "--config", config]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    return subprocess.Popen(command, start_new_session=True, env=environment, **quiet)


def second_rank(process):
    """The study starts a stage, whose first rank starts the second."""

    def children(number):
        return Path(f"/proc/{number}/task/{number}/children").read_text().split()

    for number in children(children(process.pid)[0]):
        if b"LOCAL_RANK=1" in Path(f"/proc/{number}/environ").read_bytes():
            return int(number)
    raise SystemExit("The stage has no second rank.")


def results(out):
    """Digests of the files that do not name their own folder."""
    done = json.loads((out / "study.json").read_text())["done"]
    return done["finetune"]["outputs"]["model"], done["discover"]["outputs"]["circuits.safetensors"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ddp", action="store_true", help="kill only the second of two ranks")
    options = parser.parse_args()
    config = "ddp-cpu" if options.ddp else "cpu"
    with tempfile.TemporaryDirectory() as scratch:
        study, calm, killed = (Path(scratch, name) for name in ("study.yaml", "calm", "killed"))
        study.write_text(json.dumps({"title": "Kills", "models": [str(MODEL)], "stages": STAGES}))
        if start(study, calm, config).wait():
            raise SystemExit("The undisturbed run failed.")
        for stage in STAGES:
            process = start(study, killed, config)
            while not (killed / stage / ".lock").exists() and process.poll() is None:
                time.sleep(0.05)
            time.sleep(delay := random.uniform(0, 0.5))
            with suppress(ProcessLookupError):
                os.kill(second_rank(process) if options.ddp else -process.pid, signal.SIGKILL)
            if not (status := process.wait(PATIENCE)):
                raise SystemExit(f"The study went on after {stage} was killed.")
            say(f"Killed {stage} after {delay:.1f} s: exit status {status}.")
        if start(study, killed, config).wait() or results(killed) != results(calm):
            raise SystemExit("The results differ from the undisturbed run's.")
    say("The results equal the undisturbed run's.")


if __name__ == "__main__":
    main()

"""Disturb each stage of a small study at random points; it must end like an undisturbed one.

python benchmarks/kills.py [--ddp] [--small-disk DIR]
"""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from command_inputs import write_continuations

from cudr.console import say
from cudr.files.storage import content_fingerprint

MODEL = Path(__file__).resolve().parents[1] / "tests/fixtures/stored/v1/study/finetune/model"
SMALL = {"data.relations": ["Reason"], "data.controls": [], "model.name": "$finetune/model"}
BY_EAP = {"analysis.method": "eap", "data.discovery_pairs": 32}
STAGES = {
    "finetune": {
        "run": "fit --config nsp",
        "options": SMALL | {"model.name": "$model", "data.accuracy_pairs": 8},
    },
    "discover": {
        "run": "validate --config discover",
        "options": SMALL | BY_EAP | {"data.repeats": 20},
    },
    "masks": {"run": "fit --config masks", "options": SMALL},
    "generate": {
        "run": "validate --config generate",
        "options": {"model.name": "$model", "data.language": "en", "data.name_pairs": 1},
    },
    "score": {
        "run": "validate --config score",
        "options": {"model.name": "$model", "data.path": "rows.csv", "data.batch_size": 2},
    },
}
PATIENCE = 120
SMALL_DISK_BYTES = 10**9


class Attempt:
    def __init__(self, study, out, config):
        self.out, self.log = out, study.with_suffix(".log")
        command = [sys.executable, "-m", "cudr", "study", study, "--out", out, "--config", config]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                cwd=study.parent,
                start_new_session=True,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                stdout=log,
                stderr=log,
            )

    def wait_for(self, stage):
        """Until the stage's first rank has taken its folder's lock."""
        lock = str((self.out / stage / ".lock").resolve())
        while self.process.poll() is None:
            with suppress(OSError):
                for number in children(self.process.pid):
                    if lock in map(os.readlink, Path(f"/proc/{number}/fd").iterdir()):
                        return
            time.sleep(0.02)
        raise SystemExit(f"The study ended before {stage}:\n{self.log.read_text()[-3000:]}")

    def kill(self, victim, how):
        with suppress(OSError, IndexError):  # it may just have ended
            study, stage = self.process.pid, children(self.process.pid)[0]
            victims = {"all": -study, "study": study, "stage": stage}
            os.kill(victims.get(victim) or second_rank(stage), how)

    def end(self):
        """The exit status, once no process is left."""
        status, deadline = self.process.wait(PATIENCE), time.monotonic() + 10
        while running(self.process.pid):
            if time.monotonic() > deadline:
                raise SystemExit("A process outlived the study.")
            time.sleep(0.1)
        return status


def children(number):
    return [*map(int, Path(f"/proc/{number}/task/{number}/children").read_text().split())]


def second_rank(first):
    ranks = [
        n for n in children(first) if b"LOCAL_RANK=1" in Path(f"/proc/{n}/environ").read_bytes()
    ]
    return ranks[0]


def running(session):
    listed = subprocess.run(["ps", "-o", "stat=", "-s", str(session)], capture_output=True)
    return any(not state.startswith(b"Z") for state in listed.stdout.split())


def fill(ballast):
    with suppress(OSError), ballast.open("wb", buffering=0) as file:
        while file.write(bytes(2**20)):
            pass


def outputs(out):
    """The digests of each finished stage's files."""
    done = json.loads((out / "study.json").read_text())["done"]
    return {stage: record["outputs"] for stage, record in done.items() if record["inputs"]}


def results(out):
    return outputs(out) | {"summary": content_fingerprint(out / "summary.json")}


def undisturbed(attempt):
    """The seconds of each stage's work, after its start-up."""
    seconds = {}
    for stage in STAGES:
        attempt.wait_for(stage)
        start = time.monotonic()
        while stage not in outputs(attempt.out):
            if attempt.process.poll():
                raise SystemExit(attempt.log.read_text()[-3000:])
            time.sleep(0.02)
        seconds[stage] = time.monotonic() - start
    if attempt.end():
        raise SystemExit(attempt.log.read_text()[-3000:])
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ddp", action="store_true", help="on two ranks")
    parser.add_argument("--small-disk", type=Path, help="fill this file system, and kill nothing")
    parser.add_argument("--times", type=int, default=3, help="for each stage")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.small_disk and shutil.disk_usage(options.small_disk).total > SMALL_DISK_BYTES:
        raise SystemExit("--small-disk takes a file system of up to 1 GB, such as a tmpfs.")
    chance, config = random.Random(options.seed), "ddp-cpu" if options.ddp else "cpu"
    victims = ["all", "study", "stage", *["second rank"] * 2 * options.ddp]
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryDirectory(dir=options.small_disk) as disk,
    ):
        study, out, ballast = Path(scratch, "study.yaml"), Path(disk, "out"), Path(disk, "ballast")
        study.write_text(json.dumps({"title": "Kills", "models": [str(MODEL)], "stages": STAGES}))
        write_continuations(study.with_name("rows.csv"), 200)
        seconds = undisturbed(Attempt(study, out, config))
        expected = results(out)
        shutil.rmtree(out)
        finished = {}
        for stage in STAGES:
            for _ in range(options.times):
                if stage in finished:  # the last disturbance came too late
                    shutil.rmtree(out / stage)
                attempt = Attempt(study, out, config)
                attempt.wait_for(stage)
                time.sleep(delay := chance.uniform(0, seconds[stage]))
                if options.small_disk:
                    fill(ballast)
                    what = "filled the disk"
                else:
                    victim, how = chance.choice(victims), chance.choice(["SIGKILL", "SIGTERM"])
                    attempt.kill(victim, signal.Signals[how])
                    what = f"{how} to {victim}"
                status = attempt.end()
                ballast.unlink(missing_ok=True)
                last = attempt.log.read_text().strip().splitlines()[-2:]
                say(f"{stage}, {delay:.1f} of {seconds[stage]:.1f} s, {what}: status {status}")
                if options.small_disk:
                    say("\n".join(f"    {line}" for line in last))
                finished = outputs(out)
                if any(found != expected[name] for name, found in finished.items()):
                    raise SystemExit("A disturbed stage was taken for a finished one.")
        if Attempt(study, out, config).end() or results(out) != expected:
            raise SystemExit("The results differ from the undisturbed run's.")
    say("The results equal the undisturbed run's.")


if __name__ == "__main__":
    main()

"""Each command and the Python API as whole processes, on an input and on ten times as much.

python benchmarks/commands.py [--only NAME...] [--corpora SMALL LARGE] [--processes]
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from command_inputs import write_continuations, write_pairs, write_prompts

from cudr.console import print_table, say

API = "from cudr.api import find_circuit; find_circuit('{model}', 'pairs{n}.csv', method='eap')"
PAIRS = "--config pairs --model.name {model} --data.path pairs{n}.csv --out out/{name}{n}"
SCORES = f"{PAIRS} --analysis.sizes [] --analysis.checked_edges 0"
TRAINER = "--model.name {model} --out out/{name}{n}"
# Each job's smaller size, its unit, and its command. Some read what an earlier one wrote.
JOBS = {
    "help": (1, "", "--help"),
    "corpus": (1, "copies", "corpus build {corpora} --out out/corpus{n}.jsonl"),
    "finetune": (
        10,
        "steps",
        f"fit --config finetune {TRAINER} --trainer.max_epochs 1 --data.steps_per_epoch {{n}} "
        "--data.accuracy_pairs 32",
    ),
    "eap": (32, "pairs", f"validate {SCORES} --analysis.method eap"),
    "eap_ig": (32, "pairs", f"validate {SCORES} --analysis.method eap_ig"),
    "exact": (8, "pairs", f"validate {SCORES} --analysis.method exact"),
    "learned": (16, "pairs", f"validate {SCORES}"),
    "pairs": (32, "pairs", f"validate {PAIRS} --analysis.method eap"),
    "api": (32, "pairs", f'-c "{API}"'),
    "discover": (
        2,
        "repeats",
        f"validate --config discover {TRAINER} --data.relations [Reason] --data.repeats {{n}} "
        "--data.discovery_pairs 32 --analysis.method eap",
    ),
    "report": (2, "repeats", "report out/discover{n}"),
    "export": (32, "pairs", "export out/pairs{n} --out out/circuit{n}.json"),
    "generate": (
        64,
        "prompts",
        f"validate --config generate {TRAINER} --data.path prompts{{n}}.csv",
    ),
    "annotate": (5000, "rows", "annotate rows{n}.csv --language en --out out/annotated{n}.csv"),
    "analyze": (5000, "rows", "analyze out/annotated{n}.csv --out out/analyze{n}"),
    "crossed": (
        5000,
        "rows",
        "analyze out/annotated{n}.csv --participants who --factor context --out out/crossed{n}",
    ),
    "sheet": (5000, "rows", "code sheet out/annotated{n}.csv --all --out out/sheet{n}.xlsx"),
    "score": (100, "rows", f"validate --config score {TRAINER} --data.path rows{{n}}.csv"),
}
WRITERS = {"pairs": write_pairs, "prompts": write_prompts, "rows": write_continuations}


def measure(line, folder, environment=None):
    """Seconds, and the peak GB of the largest process."""
    words = shlex.split(line)
    command = [sys.executable, *(words if words[0] == "-c" else ["-m", "cudr", *words])]
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            log.seek(0)
            raise SystemExit(f"{line} failed:\n{log.read()[-3000:]}")
    return seconds, usage.ru_maxrss / 1e6


def prepared(name, scale, folder, options):
    size, unit, line = JOBS[name]
    if unit in WRITERS:
        WRITERS[unit](folder / f"{unit}{size * scale}.csv", size * scale)
    corpora = options.corpora and shlex.quote(str(options.corpora[scale > 1].resolve()))
    return line.format(name=name, n=size * scale, model=options.model, corpora=corpora)


def tenfold(name, folder, options):
    found = [measure(prepared(name, scale, folder, options), folder) for scale in (1, 10)]
    size, unit, _ = JOBS[name]
    return name, f"{size} {unit}", *(f"{x:.2f}" for figures in found for x in figures)


def two_processes(name, folder, options):
    line, environment = prepared(name, 10, folder, options), os.environ | {"OMP_NUM_THREADS": "1"}
    one, two = (measure(f"{line} --config {c}", folder, environment)[0] for c in ("cpu", "ddp-cpu"))
    return name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai-community/gpt2")
    parser.add_argument("--only", nargs="+", choices=JOBS)
    parser.add_argument("--corpora", nargs=2, type=Path, help="without them no corpus is built")
    parser.add_argument("--processes", action="store_true", help="one process against two")
    options = parser.parse_args()
    if options.processes:
        names, work = options.only or ["discover", "generate"], two_processes
        columns = ["Job", "Seconds, one thread", "Two processes of one thread", "Gain"]
    else:
        names, work = options.only or [n for n in JOBS if options.corpora or n != "corpus"], tenfold
        columns = ["Job", "Size", "Seconds", "GB", "Seconds at ten times", "GB"]
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for name in names:
            rows.append(work(name, Path(folder), options))
            say("  ".join(rows[-1]))
    print_table(options.model, columns, rows)


if __name__ == "__main__":
    main()

"""How many published IOI heads are among a run's best heads.

python benchmarks/ioi_heads.py RUN_FOLDER HEADS.json
"""

import argparse
import json
from pathlib import Path

import numpy as np

from cudr.circuits.results import Results
from cudr.circuits.statistics.selection import ranking
from cudr.console import say

BEST = 40


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("heads", type=Path, help="classes of heads, each a list of [layer, head]")
    options = parser.parse_args()
    results = Results.load(options.run)
    classes = json.loads(options.heads.read_text()).values()
    published = {f"A{layer}.{head}" for heads in classes for layer, head in heads}
    scores = np.bincount(results.graph.writers, results.find(None).listed_scores)
    names = [results.graph.writer_names[node] for node in ranking(scores)]
    missed = published - {*[name for name in names if name.startswith("A")][:BEST]}
    say(f"{len(published - missed)} of {len(published)} by node score. Missed: {sorted(missed)}")


if __name__ == "__main__":
    main()

"""The peer's side of scoring.py: runs minicons, JSON in and JSON out."""

import json
import sys
import time

import torch
from minicons.scorer import IncrementalLMScorer


@torch.inference_mode()
def surprisals(scorer, rows):
    prompts, texts = ([row[column] for row in rows] for column in ("prompt", "continuation"))
    return scorer.conditional_score(
        prompts, texts, reduction=lambda x: -x.sum().item(), base_two=True
    )


def main():
    job = json.load(sys.stdin)
    torch.set_num_threads(job["threads"])
    scorer, rows, runs = IncrementalLMScorer(job["model"], "cpu"), job["rows"], []
    scorer.model.float()
    surprisals(scorer, rows[:2])
    for size in job["batch_sizes"]:
        wall, cpu = time.perf_counter(), time.process_time()
        # The design's order keeps prompts of one length together, so there is little padding.
        batches = [rows[start : start + size] for start in range(0, len(rows), size)]
        bits = [value for batch in batches for value in surprisals(scorer, batch)]
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        runs.append({"batch_size": size, "wall": wall, "cpu": cpu, "bits": bits})
    print(json.dumps(runs))


if __name__ == "__main__":
    main()

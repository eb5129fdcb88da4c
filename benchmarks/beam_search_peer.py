"""The peer's side of beam_search.py: runs under transformers 4.55.4, JSON in and JSON out."""

import json
import sys
import time

import torch
import transformers


def generate(model, prompts, settings):
    """The best hypothesis of each prompt, up to its end token."""
    width, eos = max(map(len, prompts)), settings["eos_token_id"]
    ids = torch.tensor([[settings["pad_token_id"]] * (width - len(p)) + p for p in prompts])
    mask = torch.tensor([[0] * (width - len(p)) + [1] * len(p) for p in prompts])
    rows = model.generate(ids, attention_mask=mask, **settings)[:, width:].tolist()
    return [row[: row.index(eos) + 1] if eos in row else row for row in rows]


def main():
    job = json.load(sys.stdin)
    torch.set_num_threads(job["threads"])
    model = transformers.AutoModelForCausalLM.from_pretrained(job["model"]).float().eval()
    prompts, settings, runs = job["prompts"], job["settings"], []
    generate(model, prompts[:1], settings | {"max_new_tokens": 2})
    for size in job["batch_sizes"]:
        wall, cpu = time.perf_counter(), time.process_time()
        batches = [prompts[start : start + size] for start in range(0, len(prompts), size)]
        tokens = [row for batch in batches for row in generate(model, batch, settings)]
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        runs.append({"batch_size": size, "wall": wall, "cpu": cpu, "tokens": tokens})
    print(json.dumps({"version": transformers.__version__, "runs": runs}))


if __name__ == "__main__":
    main()

"""Diverse beam search beside transformers 4.55.4, on the CPU in float32, with equal output.

python benchmarks/beam_search.py --peer-python PATH_OF_A_PYTHON_WITH_TRANSFORMERS_4.55.4
"""

import argparse
import random
import time

import torch
from peers import run_peer

from cudr.causality.decoding import Decoding
from cudr.causality.design import stimuli
from cudr.causality.generation.generator import CPU_BATCH_SIZE, ContinuationGenerator, PromptBatch
from cudr.causality.generation.prompting import PromptSettings, choose_format
from cudr.causality.generation.steppers import Stops
from cudr.console import print_table, say
from cudr.models import load_model, load_tokenizer

MODELS = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
# The number of prompts, and batch sizes around the peer's best: long prompts favour small ones.
WORKLOADS = {"foundation": (64, [16, 32, 64]), "instruction": (16, [4, 8, 16])}
PEER_VERSION = "4.55.4"


def peer_runs(python, name, prompts, batch_sizes, stops, decoding):
    settings = {
        "num_beams": decoding.num_beams,
        "num_beam_groups": decoding.num_beam_groups,
        "diversity_penalty": decoding.diversity_penalty,
        "max_new_tokens": decoding.new_tokens(),
        "early_stopping": True,
        "do_sample": False,
        "eos_token_id": stops.eos[0],
        "pad_token_id": stops.pad,
    }
    job = {"model": name, "prompts": prompts, "settings": settings}
    reply = run_peer(python, "beam_search_peer.py", job | {"batch_sizes": batch_sizes})
    if reply["version"] != PEER_VERSION:
        raise SystemExit(f"The peer has transformers {reply['version']}, not {PEER_VERSION}.")
    return reply["runs"]


def compare(options, name, design):
    model, tokenizer, decoding = load_model(name), load_tokenizer(name), Decoding()
    settings = PromptSettings("foundation" if options.bare else "auto")
    prompt_format = choose_format(name, model.config, tokenizer, "en", settings)
    count, batch_sizes = WORKLOADS[prompt_format.prompting]
    items = random.Random(0).sample(design, options.prompts or count)
    prompts = sorted(prompt_format.encode(items), key=len)  # spares the peer some padding
    generator = ContinuationGenerator(model, tokenizer, decoding)
    generator.new_tokens(PromptBatch([0], prompts[:1], [], 2))  # both sides warm up alike
    clock = {"wall": time.perf_counter, "cpu": time.process_time}[options.clock]
    start = clock()
    found = []
    for first in range(0, len(prompts), CPU_BATCH_SIZE):
        batch = prompts[first : first + CPU_BATCH_SIZE]
        found += generator.new_tokens(PromptBatch([], batch, [], decoding.new_tokens()))
    ours = (clock() - start) / len(prompts)

    batch_sizes = options.batch_sizes or batch_sizes
    runs = peer_runs(options.peer_python, name, prompts, batch_sizes, Stops.of(model), decoding)
    seconds = {run["batch_size"]: run[options.clock] / len(prompts) for run in runs}
    say(f"{name}, peer: " + ", ".join(f"{s:.3f} s at batch {b}" for b, s in seconds.items()))
    if any(run["tokens"] != list(map(list, found)) for run in runs):
        raise SystemExit(f"{name}: the two searches differ.")
    peer = min(seconds.values())
    return name, prompt_format.prompting, f"{peer:.3f}", f"{ours:.3f}", f"{peer / ours:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--prompts", type=int)
    parser.add_argument("--bare", action="store_true", help="no chat for an instruction model")
    parser.add_argument("--batch-sizes", type=int, nargs="+", help="the peer's")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall")
    options = parser.parse_args()
    design = stimuli.factorial_design(
        stimuli.load_verbs("en"), stimuli.load_couples("en"), stimuli.load_connectives("en")
    )
    print_table(
        f"Seconds a prompt ({options.clock}, threads: {torch.get_num_threads()}), equal output",
        ("model", "prompting", "peer at its best", "cudr", "times faster"),
        [compare(options, name, design) for name in options.models],
    )


if __name__ == "__main__":
    main()

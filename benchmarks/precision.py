"""How far bfloat16 moves each model from float32.

python benchmarks/precision.py MODEL...
"""

import argparse

import numpy as np
import torch

from cudr.causality.design import stimuli
from cudr.causality.generation.scoring import Options, preferences
from cudr.circuits.objective import deciding_logits
from cudr.console import print_table
from cudr.held_model import HeldModel
from cudr.models import load_model
from cudr.nn.precision import bfloat16_divergence
from cudr.nn.verification import description_if_exact
from cudr.pairs.types import TokenPair


def measure(name):
    held = HeldModel.of(name)
    prompts = [f"Mary {verb.past} Peter because" for verb in list(stimuli.load_verbs("en"))[::2]]
    tokens = held.pair_tokenizer.prompts(prompts, prompts)
    pairs = [TokenPair(prompt, prompt, [], []) for prompt in tokens]
    model, narrow = held.load(), load_model(name, torch.bfloat16)
    divergence = bfloat16_divergence(lambda: deciding_logits(model, pairs, True, 1), model.device)
    she, he = map(held.pair_tokenizer.continuation, (" she", " he"))
    choices = [Options(prompt, [she, he]) for prompt in tokens]
    shifts = abs(np.subtract(*(preferences(each, choices) for each in (model, narrow))))
    accepted = "yes" if description_if_exact(narrow) else "no"
    return name, f"{divergence:.4f}", f"{shifts.mean():.3f}", f"{shifts.max():.3f}", accepted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    columns = ["Model", "KL under autocast", "Mean shift", "Largest", "Circuits accept it"]
    print_table("bfloat16", columns, [measure(name) for name in parser.parse_args().models])


if __name__ == "__main__":
    main()

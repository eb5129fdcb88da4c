"""auto-circuit's side of patching.py. It runs in an environment of its own, without cudr."""

import json
import sys
import time

import torch
from auto_circuit.data import PromptDataLoader, PromptDataset
from auto_circuit.experiment_utils import load_tl_model
from auto_circuit.prune import run_circuits
from auto_circuit.prune_algos.mask_gradient import mask_gradient_prune_scores
from auto_circuit.types import PatchType
from auto_circuit.utils.graph_utils import patchable_model
from transformer_lens import HookedTransformer
from transformer_lens.past_key_value_caching import HookedTransformerKeyValueCache
from transformers import AutoModelForCausalLM

PATCH_TYPES = {"patch_in": PatchType.EDGE_PATCH, "keep_only": PatchType.TREE_PATCH}
TRIAL_PAIRS = 8


class Peer:
    def __init__(self, name, weights=None):
        """`weights` is the folder of a fine-tuned copy of the model."""
        cpu = torch.device("cpu")
        # The hand-tuned mode runs the prefix on a copy that has no hooks for single heads.
        tuned = weights and AutoModelForCausalLM.from_pretrained(weights)
        self.plain = HookedTransformer.from_pretrained(name, device=cpu, hf_model=tuned)
        hooked = load_tl_model(name, cpu)
        hooked.load_state_dict(self.plain.state_dict())
        self.plain.tokenizer.padding_side = hooked.tokenizer.padding_side = "left"
        self.model = patchable_model(hooked, True, "last_seq", separate_qkv=True, device=cpu)

    def loader(self, pairs, batch_size, tuned, swap=False):
        """Padded on the left to the longest prompt, as its own loader does."""
        width, pad = max(len(pair[0]) for pair in pairs), self.plain.tokenizer.pad_token_id
        clean, corrupt = (
            torch.tensor([[pad] * (width - len(pair[side])) + pair[side] for pair in pairs])
            for side in (0, 1)
        )
        right, wrong = ([torch.tensor(pair[side]) for pair in pairs] for side in (2, 3))
        self.model.kv_caches, start = None, 0
        if tuned:
            start = int((clean != corrupt).int().argmax(1).min())
            cache = HookedTransformerKeyValueCache.init_cache(self.plain.cfg, "cpu", len(pairs))
            with torch.no_grad():
                self.plain(clean[:, :start], past_kv_cache=cache, return_type=None)
            cache.freeze()
            self.model.kv_caches = {len(pairs): cache}
        prompts = clean[:, start:], corrupt[:, start:]
        data = PromptDataset(*prompts[:: -1 if swap else 1], right, wrong)
        return PromptDataLoader(data, None, start, batch_size=batch_size, shuffle=False)

    def discover(self, job, pairs, batch_size, tuned):
        """With the prompts swapped, its gradient is on the counterfactual run, as in Eq. 2."""
        loader = self.loader(pairs, batch_size, tuned, swap=True)
        self.model.wrapped_model.zero_grad()
        return len(loader), mask_gradient_prune_scores(
            self.model, loader, None, "logit", "avg_diff", mask_val=0.0
        )

    def named(self, batches, scores):
        return {
            edge.name: -float(scores[edge.dest.module_name][edge.patch_idx]) / batches
            for edge in self.model.edges
        }

    def ranked(self, names):
        places = {name: len(names) - place for place, name in enumerate(names)}
        scores = self.model.new_prune_scores()
        for edge in self.model.edges:
            scores[edge.dest.module_name][edge.patch_idx] = places.get(edge.name, 0)
        return scores

    def curves(self, curves, pairs, batch_size, tuned):
        loader, values = self.loader(pairs, batch_size, tuned), []
        for protocol, scores, sizes in curves:
            outputs = run_circuits(self.model, loader, sizes, scores, PATCH_TYPES[protocol])
            for by_batch in outputs.values():
                gaps = [
                    by_batch[batch.key].gather(1, batch.answers)
                    - by_batch[batch.key].gather(1, batch.wrong_answers)
                    for batch in loader
                ]
                values.append(float(torch.cat(gaps).mean()))
        return values


def timed(work, *args):
    start = time.perf_counter()
    result = work(*args)
    return time.perf_counter() - start, result


def measure(peer, work, what, pairs, batch_sizes):
    """Without batch sizes, the hand-tuned mode at the better of two runs; else the defaults."""
    if not batch_sizes:
        runs = [timed(work, what, pairs, len(pairs), True) for _ in range(2)]
        return len(pairs), *min(runs, key=lambda run: run[0])
    # The trial keeps the longest prompt, so that it is padded like the whole.
    trial = sorted(pairs, key=lambda pair: -len(pair[0]))[:TRIAL_PAIRS]
    brief = what and [(protocol, scores, sizes[:1]) for protocol, scores, sizes in what[:1]]
    best = min(batch_sizes, key=lambda size: timed(work, brief, trial, size, False)[0])
    return best, *timed(work, what, pairs, best, False)


def main():
    job = json.load(sys.stdin)
    torch.set_num_threads(job["threads"])
    peer, replies = Peer(job["model"]), []
    for task in job["tasks"]:
        curves = [(p, peer.ranked(names), sizes) for p, names, sizes in task["curves"]]
        work = peer.curves if curves else peer.discover
        size, seconds, result = measure(peer, work, curves, task["pairs"], task["batch_sizes"])
        values = result if curves else peer.named(*result)
        replies.append({"batch_size": size, "seconds": seconds, "values": values})
    print(json.dumps(replies))


if __name__ == "__main__":
    main()

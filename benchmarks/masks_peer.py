"""auto-circuit's side of masks.py: its mask learning, with snapshots of the best edges."""

import json
import sys
import time
from contextlib import suppress

import torch
from auto_circuit.prune_algos import subnetwork_probing
from auto_circuit.types import AblationType
from auto_circuit.utils.ablation_activations import batch_src_ablations
from auto_circuit_peer import Peer
from torch.optim.optimizer import register_optimizer_step_post_hook

SNAPSHOTS = 10


class Snapshots:
    """A hook for the optimizer, which ends the training when its time is over."""

    def __init__(self, model, size, seconds):
        self.model, self.size, self.seconds = model, size, seconds
        self.start, self.steps, self.taken = time.perf_counter(), 0, []

    def __call__(self, *_):
        self.steps, spent = self.steps + 1, time.perf_counter() - self.start
        if spent >= (len(self.taken) + 1) * self.seconds / SNAPSHOTS:
            self.taken.append((self.steps, spent, self.least_ablated()))
            self.start = time.perf_counter() - spent  # looking costs the peer no time
        if spent >= self.seconds:
            raise TimeoutError

    def least_ablated(self):
        masks = {name: mask.detach().numpy() for name, mask in self.model.patch_masks.items()}
        edges = sorted(self.model.edges, key=lambda e: masks[e.dest.module_name][e.patch_idx])
        return [edge.name for edge in edges[: self.size]]


class TunedBatches:
    """Its own loader would run the prefixes at every step. Here each batch keeps its cache."""

    def __init__(self, peer, pairs, size):
        self.model, self.batches = peer.model, []
        for start in range(0, len(pairs), size):
            own = pairs[start : start + size]
            self.batches.append((*peer.loader(own, len(own), tuned=True), peer.model.kv_caches))

    def __len__(self):
        return len(self.batches)

    def __iter__(self):
        for batch, caches in self.batches:
            self.model.kv_caches = caches
            yield batch


def counterfactual_values(model, loader, **_):
    """It would train against their mean, which is not what its circuit is tested under."""
    return batch_src_ablations(model, loader, AblationType.RESAMPLE, "corrupt")


def main():
    job = json.load(sys.stdin)
    torch.set_num_threads(job["threads"])
    torch.manual_seed(0)
    peer = Peer("gpt2", job["weights"])
    # Only the last token's logits are needed.
    peer.model.wrapped_model.unembed.register_forward_pre_hook(lambda _, xs: xs[0][:, -1:])
    torch.optim.adam = sys.modules["torch.optim.adam"]  # a name that PyTorch has since hidden
    subnetwork_probing.batch_src_ablations = counterfactual_values
    register_optimizer_step_post_hook(hook := Snapshots(peer.model, job["size"], job["seconds"]))
    with suppress(TimeoutError):
        subnetwork_probing.subnetwork_probing_prune_scores(
            peer.model,
            TunedBatches(peer, job["pairs"], job["batch_size"]),
            None,
            learning_rate=job["rate"],
            epochs=10**6,
            regularize_lambda=job["penalty"],
            init_val=-2.0,  # from the whole model; from its default, no edges, it hardly learns
            circuit_size=job["size"],
            tree_optimisation=True,
            faithfulness_target=job["target"],
        )
    print(json.dumps(hook.taken))


if __name__ == "__main__":
    main()

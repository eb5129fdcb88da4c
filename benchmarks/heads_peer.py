"""TransformerLens's side of heads.py: JSON in and JSON out."""

import json
import sys
import time
from itertools import product

import torch
from transformer_lens import HookedTransformer, patching
from transformer_lens.past_key_value_caching import HookedTransformerKeyValueCache


class Peer:
    def __init__(self, pairs):
        self.model = model = HookedTransformer.from_pretrained("gpt2", device="cpu")
        model.tokenizer.padding_side = "left"
        self.width = width = max(len(pair[0]) for pair in pairs)
        self.clean, self.corrupt = (
            torch.tensor([[0] * (width - len(pair[side])) + pair[side] for pair in pairs])
            for side in (0, 1)
        )
        self.firsts = torch.tensor([width - len(pair[0]) for pair in pairs])
        self.mask = (torch.arange(width) >= self.firsts[:, None]).long()
        self.right, self.wrong = (torch.tensor([pair[at][0] for pair in pairs]) for at in (2, 3))
        self.layers = model.cfg.n_layers

    def gap(self, stream):
        """The mean logit difference, from the last token's stream [..., pairs, width]."""
        model, normed = self.model, self.model.ln_final(stream)
        weights = (model.W_U[:, self.right] - model.W_U[:, self.wrong]).T
        return ((normed * weights).sum(-1) + model.b_U[self.right] - model.b_U[self.wrong]).mean(-1)

    def tails(self):
        """Both runs' caches, after a prefix that runs once, and what later runs need of it."""
        start = int((self.clean != self.corrupt).int().argmax(1).min())
        past = HookedTransformerKeyValueCache.init_cache(self.model.cfg, "cpu", len(self.clean))
        options = {"past_kv_cache": past, "stop_at_layer": self.layers}
        self.model(self.clean[:, :start], attention_mask=self.mask[:, :start], **options)
        past.freeze()
        kept = ("hook_z", "hook_pattern", "hook_resid_pre", "hook_resid_post")
        caches = [
            self.model.run_with_cache(
                tokens[:, start:],
                attention_mask=self.mask[:, start:],
                names_filter=lambda name: name.endswith(kept),
                **options,
            )[1]
            for tokens in (self.clean, self.corrupt)
        ]
        return *caches, options

    def knock_outs_by_its_function(self):
        model, rows = self.model, torch.arange(len(self.clean))
        forward = model.forward  # the function takes no mask for the padding
        model.forward = lambda tokens: forward(tokens, attention_mask=self.mask)
        _, donor = model.run_with_cache(self.corrupt)

        def metric(logits):
            return (logits[rows, -1, self.right] - logits[rows, -1, self.wrong]).mean()

        found = patching.get_act_patch_attn_head_out_all_pos(model, self.clean, donor, metric)
        del model.forward
        return found.flatten()

    def knock_outs_by_hand(self):
        """Without the prefix, the layers before the head, or the logits of other tokens."""
        host, donor, options = self.tails()
        found = []
        for layer, head in product(range(self.layers), range(self.model.cfg.n_heads)):

            def patch(z, hook, head=head):
                z[:, :, head] = donor[hook.name][:, :, head]

            stream = self.model.run_with_hooks(
                host["resid_pre", layer],
                fwd_hooks=[(f"blocks.{layer}.attn.hook_z", patch)],
                start_at_layer=layer,
                attention_mask=self.mask,
                **options,
            )
            found.append(self.gap(stream[:, -1]))
        return torch.stack(found)

    def tables_by_hand(self):
        clean, corrupt, _ = self.tails()
        end, layers = corrupt["resid_post", -1][:, -1], range(self.layers)
        change = torch.stack([(clean["z", n] - corrupt["z", n])[:, -1] for n in layers])
        written = torch.einsum("lbhe,lhed->lhbd", change, self.model.W_O).flatten(0, 1)
        rows = torch.arange(len(end))
        looks = [clean["pattern", n][rows, :, -1, self.firsts].mean(0) for n in layers]
        return torch.cat([self.gap(end + written) - self.gap(end), *looks])


@torch.no_grad()
def main():
    job = json.load(sys.stdin)
    torch.set_num_threads(job["threads"])
    peer, replies = Peer(job["pairs"]), []
    peer.tables_by_hand()  # to warm up
    for name, mode, work in [
        ("knock_outs", "its patching function", peer.knock_outs_by_its_function),
        ("knock_outs", "hand-tuned", peer.knock_outs_by_hand),
        ("tables", "hand-tuned", peer.tables_by_hand),
    ]:
        start = time.perf_counter()
        values = work().tolist()
        replies.append((name, mode, time.perf_counter() - start, values))
    print(json.dumps(replies))


if __name__ == "__main__":
    main()

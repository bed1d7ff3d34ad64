"""Train with direct preference optimization on pairs of a chosen and a rejected answer.

python examples/dpo.py sample_data/chats/pairs.jsonl --steps 20
"""

import argparse
import copy
from pathlib import Path

import torch
from torch.nn import functional
from transformers import AutoModelForCausalLM

import tok

BETA = 0.1

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("pairs", type=Path)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--learning-rate", type=float, default=5e-6)
parser.add_argument("--out", type=Path, default=Path("tok-out/dpo"))
arguments = parser.parse_args()

tok.shard(arguments.pairs, arguments.model, out=arguments.out, chat=True)
loader = tok.Loader(arguments.out, 4, task=tok.Preference(512), device="auto")

policy = AutoModelForCausalLM.from_pretrained(arguments.model, dtype="float32")
policy.to("cuda" if torch.cuda.is_available() else "cpu")
reference = copy.deepcopy(policy).requires_grad_(False)
optimizer = torch.optim.AdamW(policy.parameters(), lr=arguments.learning_rate)


def log_probability(model: torch.nn.Module, batch: dict[str, torch.Tensor], side: str) -> torch.Tensor:
    """Return the log probability of each pair's answer on that side.

    The labels are -100 outside the answer, and the cross-entropy ignores those.
    """
    logits = model(batch[f"{side}_input_ids"], attention_mask=batch[f"{side}_attention_mask"]).logits
    losses = functional.cross_entropy(logits[:, :-1].mT, batch[f"{side}_labels"][:, 1:], reduction="none")
    return -losses.sum(1)


def preference(model: torch.nn.Module, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    return log_probability(model, batch, "chosen") - log_probability(model, batch, "rejected")


for step in range(1, arguments.steps + 1):
    batch = loader.next_batch()
    loss = -functional.logsigmoid(BETA * (preference(policy, batch) - preference(reference, batch))).mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"step {step} loss {loss.item():.6f}", flush=True)

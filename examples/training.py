"""The training loop that bert.py, gpt.py and translation.py share. It prints each loss, and can resume."""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch

import tok

CHECKPOINT_STEPS = 100


def parse_arguments(name: str, description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--vocab-size", type=int, default=2000)
    parser.add_argument("--out", type=Path, default=Path("tok-out") / name)
    return parser.parse_args()


def train(
    model: torch.nn.Module,
    loader: tok.Loader,
    loss_of: Callable[[dict[str, torch.Tensor]], torch.Tensor],
    arguments: argparse.Namespace,
) -> None:
    model.to("cuda" if torch.cuda.is_available() else "cpu").train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    checkpoint, done = arguments.out / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location="cpu")
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    for step in range(done + 1, arguments.steps + 1):
        torch.manual_seed(step)  # dropout, too, must repeat after a resume
        loss = loss_of(loader.next_batch())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step} loss {loss.item():.6f}", flush=True)
        if step % CHECKPOINT_STEPS == 0 or step == arguments.steps:
            draft = checkpoint.with_suffix(".draft")
            torch.save({"step": step, **{name: part.state_dict() for name, part in parts.items()}}, draft)
            draft.replace(checkpoint)

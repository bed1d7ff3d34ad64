"""Train a small GPT from text, with a checkpoint that resumes exactly.

python examples/gpt.py sample_data/stories --steps 100
python examples/gpt.py sample_data/stories --steps 200      # goes on from step 100
"""

import torch
from training import parse_arguments, train
from transformers import GPT2Config, GPT2LMHeadModel

import tok

arguments = parse_arguments("gpt", __doc__)
out, length = arguments.out, 64

vocab = tok.learn_vocab(arguments.corpus, arguments.vocab_size, model="bpe", out=out / "vocab")
tok.shard(arguments.corpus, vocab, out=out / "shards")
tok.pack(out / "shards", length, out=out / "packed", strategy="concat")
loader = tok.Loader(out / "packed", batch_size=16, device="auto")

torch.manual_seed(0)
ends = {"bos_token_id": vocab.bos_id, "eos_token_id": vocab.eos_id}
model = GPT2LMHeadModel(
    GPT2Config(vocab_size=len(vocab), n_positions=length, n_embd=96, n_layer=2, n_head=4, **ends)
)


def loss_of(batch: dict[str, torch.Tensor]) -> torch.Tensor:
    logits = model(batch["input_ids"]).logits
    return torch.nn.functional.cross_entropy(logits.flatten(0, 1), batch["targets"].flatten())


train(model, loader, loss_of, arguments)

"""Fine-tune a model on conversations, through Trainer, with the loss on the assistant's words.

python examples/chat.py sample_data/chats/conversations.jsonl --steps 20
"""

import argparse
from pathlib import Path

from transformers import AutoModelForCausalLM, Trainer, TrainingArguments

import tok

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("conversations", type=Path)
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--seq-len", type=int, default=256)
parser.add_argument("--learning-rate", type=float, default=5e-5)
parser.add_argument("--out", type=Path, default=Path("tok-out/chat"))
arguments = parser.parse_args()
out = arguments.out

tok.shard(arguments.conversations, arguments.model, out=out / "shards", chat=True)
tok.pack(out / "shards", arguments.seq_len, out=out / "packed", overflow="drop")

model = AutoModelForCausalLM.from_pretrained(arguments.model, dtype="float32")
# With model=, each row has what this model needs to keep the row's conversations apart.
rows = tok.Dataset(out / "packed", model=model)
settings = TrainingArguments(
    out / "checkpoints",
    max_steps=arguments.steps,
    per_device_train_batch_size=2,
    learning_rate=arguments.learning_rate,
    logging_steps=1,
    disable_tqdm=True,
)
Trainer(model, settings, train_dataset=rows, data_collator=rows.collate).train()

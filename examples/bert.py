"""Train a small BERT from text.

python examples/bert.py sample_data/stories --steps 200
"""

import torch
from training import parse_arguments, train
from transformers import BertConfig, BertForMaskedLM

import tok

arguments = parse_arguments("bert", __doc__)
out, length = arguments.out, 64

vocab = tok.learn_vocab(arguments.corpus, arguments.vocab_size, out=out / "vocab")
tok.shard(arguments.corpus, vocab, out=out / "shards")
tok.pack(out / "shards", length, out=out / "packed")
loader = tok.Loader(out / "packed", batch_size=16, task=tok.Masked(), device="auto")

torch.manual_seed(0)
sizes = {"hidden_size": 96, "intermediate_size": 384, "num_hidden_layers": 2, "num_attention_heads": 4}
model = BertForMaskedLM(BertConfig(vocab_size=len(vocab), max_position_embeddings=length, **sizes))

train(model, loader, lambda batch: model(**batch).loss, arguments)

"""Train a small translation model on English-Spanish pairs.

The corpus is a file with the fields en and es, or a folder with train.en and train.es:

python examples/translation.py sample_data/translation --steps 200
"""

import torch
from training import parse_arguments, train
from transformers import T5Config, T5ForConditionalGeneration

import tok

arguments = parse_arguments("translation", __doc__)
out, corpus, fields = arguments.out, arguments.corpus, ["en", "es"]
if corpus.is_dir():
    corpus, fields = None, [f"{name}={corpus}/train.{name}" for name in fields]

vocab = tok.learn_vocab(corpus, arguments.vocab_size, field=fields, out=out / "vocab")
tok.shard(corpus, vocab, field=fields, out=out / "shards")

torch.manual_seed(0)
sizes = {"d_model": 96, "d_kv": 24, "d_ff": 384, "num_layers": 2, "num_heads": 4}
ids = {"pad_token_id": vocab.pad_id, "decoder_start_token_id": vocab.pad_id, "eos_token_id": vocab.eos_id}
model = T5ForConditionalGeneration(T5Config(vocab_size=len(vocab), **sizes, **ids))

task = tok.Translation("en", "es", 64, 64, buckets="auto", pad_to="bucket", overflow="truncate")
loader = tok.Loader(out / "shards", batch_size=16, task=task, model=model, device="auto")
train(model, loader, lambda batch: model(**batch).loss, arguments)

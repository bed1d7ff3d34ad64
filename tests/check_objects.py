"""Holds tok's ids to those of a `tokenizers.Tokenizer` that it is given. check_install.sh runs it with 0.23 and 1.0."""

import sys

from tokenizers import Tokenizer

import tok

TEXTS = ["The sailor's 1234 zorks, <new> and  all.", " a\n\nb"]

for model in ("wordpiece", "bpe"):
    learned = tok.learn_vocab(sys.argv[1], 500, model=model)
    tokenizer = Tokenizer.from_str(learned.source.decode())
    tokenizer.add_tokens(["zorks"])
    tokenizer.add_special_tokens(["<new>"])
    vocab = tok.load_vocab(tokenizer, parse_special=True)
    encoder = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    assert vocab.encode(TEXTS) == [encoder.encode(text, add_special_tokens=False).ids for text in TEXTS]
    assert (vocab.engine, len(vocab)) == ("native", 502)
    assert (vocab.bos_id, vocab.eos_id) == (learned.bos_id, learned.eos_id)

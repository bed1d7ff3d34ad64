"""A peer learns a vocabulary into the current folder: vocab.py NAME CORPUS FIELD SIZE cased|uncased"""

import json
import sys
import time
from pathlib import Path

SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def with_tokenizers(texts: list[str], size: int, lowercase: bool) -> None:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.WordPiece(unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(vocab_size=size, special_tokens=SPECIAL, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.save("tokenizer.json")


def with_tensorflow(texts: list[str], size: int, lowercase: bool) -> None:
    """Prints the seconds that it took, without importing TensorFlow."""
    import tensorflow as tf
    from tensorflow_text.tools.wordpiece_vocab.bert_vocab_from_dataset import bert_vocab_from_dataset

    started = time.perf_counter()
    dataset = tf.data.Dataset.from_tensor_slices(texts).batch(1000).prefetch(2)
    pieces = bert_vocab_from_dataset(dataset, size, SPECIAL, {"lower_case": lowercase})
    Path("vocab.txt").write_text("\n".join(pieces))
    print(time.perf_counter() - started)


if __name__ == "__main__":
    name, corpus, field, size, casing = sys.argv[1:]
    with open(corpus, "rb") as file:
        texts = [json.loads(line)[field] for line in file]
    globals()[f"with_{name}"](texts, int(size), casing == "uncased")

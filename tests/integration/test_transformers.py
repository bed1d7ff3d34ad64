import subprocess
import sys

import numpy as np
import pytest

import tok
from support import ROOT, SAMPLE, ids_in, oracle, stories

pytestmark = pytest.mark.slow
TINY = {
    "vocab_size": 600,
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
TEXTS = [
    *stories(100),
    "Ünïcödé İ ΟΔΟΣ 中文 한국어 😀 a\u200bb",
    "[SEP] <|endoftext|> </s>",
    "two\n\nlines " * 200,
]


def summed_loss(model, **batch):
    count = int((batch["labels"] != -100).sum())
    return model(**batch).loss.item() * count if count else 0.0


def alone(model, batch, **options):
    """The summed loss of each segment run by itself."""
    total = 0.0
    for ids, labels, segments in zip(batch["input_ids"], batch["labels"], batch["segment_ids"], strict=True):
        for number in range(1, segments.max() + 1):
            inside = segments == number
            total += summed_loss(model, input_ids=ids[inside][None], labels=labels[inside][None], **options)
    return total


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("folder", ["packed", "concat"])
def test_a_packed_batch_has_the_loss_of_its_segments_alone(built, folder, attention):
    import transformers as t

    t.set_seed(0)
    for task, keys, model, options in (
        (
            tok.Causal(),
            ["input_ids", "labels", "position_ids"],
            t.LlamaForCausalLM(t.LlamaConfig(**TINY, initializer_range=0.5)),
            {"use_cache": False},
        ),
        (
            tok.Masked(0.4),
            list(tok.Masked.KEYS),
            t.BertForMaskedLM(t.BertConfig(**TINY, initializer_range=0.5)),
            {},
        ),
    ):
        model.eval().set_attn_implementation(attention)
        batch = tok.Loader(
            built / folder, 4, task=task, keys=[*keys, "segment_ids"], device="cpu"
        ).next_batch()
        expected = alone(model, batch, **options)
        assert summed_loss(model, **{key: batch[key] for key in keys}, **options) == pytest.approx(
            expected, rel=1e-5
        )
        assert summed_loss(
            model, input_ids=batch["input_ids"], labels=batch["labels"], **options
        ) != pytest.approx(expected, rel=1e-4)


def test_a_learned_folder_loads_in_auto_tokenizer(vocab):
    from transformers import AutoTokenizer

    theirs, ours = AutoTokenizer.from_pretrained(vocab), tok.load_vocab(vocab)
    assert theirs(TEXTS, split_special_tokens=True)["input_ids"] == [
        [2, *ids, 3] for ids in ours.encode(TEXTS)
    ]
    assert (theirs.pad_token_id, theirs.mask_token_id, len(theirs)) == (0, 4, 600)


@pytest.mark.parametrize(
    ("name", "engine", "ids"),
    [
        ("google-bert/bert-base-uncased", "native", (0, 100, 101, 102)),
        ("google-bert/bert-base-multilingual-cased", "native", (0, 100, 101, 102)),
        ("sentence-transformers/all-MiniLM-L6-v2", "native", (0, 100, 101, 102)),
        ("openai-community/gpt2", "tokenizers", (50256, None, None, 50256)),
        ("google-t5/t5-small", "tokenizers", (0, 2, None, 1)),
    ],
)
def test_hub_models(name, engine, ids):
    assert tok.shard(TEXTS, name, out="shards").engine == engine
    vocab = tok.open("shards").vocab
    assert (vocab.pad_id, vocab.unk_id, vocab.bos_id, vocab.eos_id) == ids
    assert ids_in("shards") == oracle(vocab.source, TEXTS)
    if "t5" in name:
        batch = tok.Loader("shards", 4, task=tok.SpanCorruption(64, 20)).next_batch()
        assert (batch["decoder_input_ids"][:, :2] == [0, 32_099]).all()


def test_a_dataset_s_column_and_its_saved_folder(vocab):
    import datasets

    dataset = datasets.Dataset.from_dict({"text": TEXTS, "label": [n % 2 for n in range(len(TEXTS))]})
    assert (
        tok.learn_vocab(dataset["text"], 200).source
        == tok.learn_vocab(dataset, 200).source
        == tok.learn_vocab(TEXTS, 200).source
    )
    datasets.DatasetDict(train=dataset, test=dataset.select(range(7))).save_to_disk(
        "saved", num_shards={"train": 3, "test": 1}
    )
    datasets.load_from_disk("saved").map(lambda row: {"text": "cached"})
    assert tok.shard("saved", vocab, out="shards", keep="label").splits["test"].documents == 7
    assert ids_in("shards") == tok.load_vocab(vocab).encode(TEXTS)


@pytest.mark.parametrize(
    ("name", "corpus"),
    [
        ("gpt", "stories/validation.jsonl"),
        ("bert", "stories/validation.jsonl"),
        ("translation", "translation"),
    ],
)
def test_an_example_learns_and_resumes_exactly(name, corpus):
    def losses(out, steps):
        command = [
            sys.executable,
            ROOT / "examples" / f"{name}.py",
            SAMPLE / corpus,
            f"--steps={steps}",
            f"--out={out}",
        ]
        return [float(line.split()[-1]) for line in subprocess.check_output(command, text=True).splitlines()]

    whole = losses("whole", 24)
    assert losses("resumed", 11) + losses("resumed", 24) == whole
    assert np.mean(whole[-4:]) < 0.85 * whole[0]

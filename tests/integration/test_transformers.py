import runpy
import subprocess
import sys

import numpy as np
import pytest

import tok
from helpers.support import ROOT, SAMPLE, ids_in, oracle, stories

pytestmark = pytest.mark.slow
TEXTS = [
    *stories(100),
    "Ünïcödé İ ΟΔΟΣ 中文 한국어 😀 a\u200bb",
    "[SEP] <|endoftext|> </s>",
    "two\n\nlines " * 200,
]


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
        ("openai-community/gpt2", "native", (50256, None, None, 50256)),
        ("google-t5/t5-small", "native", (0, 2, None, 1)),
    ],
)
def test_hub_models(name, engine, ids):
    assert tok.shard(TEXTS, name, out="shards").engine == engine
    vocab = tok.open("shards").vocab
    assert (vocab.pad_id, vocab.unk_id, vocab.bos_id, vocab.eos_id) == ids
    found, expected = ids_in("shards"), oracle(vocab.source, TEXTS)
    if "t5" in name:  # there, `tokenizers` makes the end token of a text that spells it
        assert (vocab.eos_id in found.pop(-2), vocab.eos_id in expected.pop(-2)) == (False, True)
    assert found == expected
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
def test_an_example_learns_and_resumes_exactly(name, corpus, monkeypatch, capsys):
    """Only the run that resumes gets a process of its own, since each takes seconds to import `transformers`."""
    script = str(ROOT / "examples" / f"{name}.py")
    monkeypatch.syspath_prepend(ROOT / "examples")

    def command(out, steps):
        return [script, str(SAMPLE / corpus), f"--steps={steps}", f"--out={out}"]

    def run_here(out, steps):
        monkeypatch.setattr(sys, "argv", command(out, steps))
        runpy.run_path(script, run_name="__main__")
        return capsys.readouterr().out

    def losses(printed):
        return [float(line.split()[-1]) for line in printed.splitlines()]

    whole, begun = losses(run_here("whole", 24)), losses(run_here("resumed", 11))
    assert (
        begun + losses(subprocess.check_output([sys.executable, *command("resumed", 24)], text=True)) == whole
    )
    assert np.mean(whole[-4:]) < 0.85 * whole[0]

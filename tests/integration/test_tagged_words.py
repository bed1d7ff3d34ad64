"""Words and tags against `AutoTokenizer`, from the tables of `datasets`, pandas and Polars."""

import pytest

import tok

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*unknown")]

NAMES = ["O", "B-ORG", "I-ORG", "never"]
WORDS = [
    ["EU", "rejects", "Schröder's", "call", "in", "1999", "."],
    [" leading", "two  words", "", "x   y", "trailing ", "\u200b", "中文", "😀"],
    [],
]
TAGS = [[index % 3 for index in range(len(words))] for words in WORDS]


@pytest.mark.parametrize(
    "name",
    [
        "google-bert/bert-base-cased",
        "FacebookAI/roberta-base",
        "openai-community/gpt2",
        "FacebookAI/xlm-roberta-base",
        "answerdotai/ModernBERT-base",
        "learned",
    ],
)
def test_ids_and_word_numbers_are_those_of_the_models_tokenizer(name):
    import transformers

    if name == "learned":
        tok.learn_vocab([" ".join(words) for words in WORDS] * 9, 280, model="bpe", out=name)
    result = tok.shard([{"tokens": words} for words in WORDS], name, words=True, out="s")
    tokenizer, shards = transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True), tok.open("s")
    for index, words in enumerate(WORDS):
        encoding = tokenizer(words, is_split_into_words=True, add_special_tokens=False)
        assert shards[index].tolist() == encoding["input_ids"]
        assert shards.word_ids(index).tolist() == encoding.word_ids()
    assert result.engine == "native"


def test_tables_give_their_tags_and_class_names(vocab):
    import datasets

    words, tags = datasets.List(datasets.Value("string")), datasets.List(datasets.ClassLabel(names=NAMES))
    dataset = datasets.Dataset.from_dict(
        {"tokens": WORDS, "tags": TAGS}, datasets.Features(tokens=words, tags=tags)
    )
    dataset.to_parquet("c.parquet"), dataset.save_to_disk("saved"), dataset.to_csv("c.csv")
    named = [dataset, dataset.to_iterable_dataset(), dataset.data.table.to_reader(), "c.parquet", "saved"]
    for out, corpus in enumerate([*named, dataset.to_pandas(), dataset.to_polars(), "c.csv"]):
        tok.shard(corpus, vocab, tags="tags", out=str(out))
        shards = tok.open(str(out))
        assert [shards.tags(index).tolist() for index in range(len(shards))] == TAGS
        assert shards.labels == ({"tags": NAMES} if out < len(named) else {})

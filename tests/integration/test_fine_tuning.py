"""Each kind of an encoder's data gives a tiny model the loss that the batch of `transformers` gives it."""

import functools
import json

import pytest

import tok
from helpers.frames import tagged_records
from helpers.support import SAMPLE, jsonl, write

pytestmark = pytest.mark.slow
BERT, ROBERTA = "google-bert/bert-base-cased", "FacebookAI/roberta-base"
TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
ENCODERS = {
    BERT: TINY,
    ROBERTA: TINY,
    "FacebookAI/xlm-roberta-base": TINY,
    "sentence-transformers/all-mpnet-base-v2": TINY,
    "distilbert/distilbert-base-uncased": {"dim": 16, "hidden_dim": 16, "n_layers": 1, "n_heads": 2},
}
PAIR = ("premise", "hypothesis")


def records_of(name, count=24):
    return list(map(json.loads, (SAMPLE / name / "train.jsonl").read_text().splitlines()[:count]))


@functools.cache
def tokenizer_of(name, **options):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name, **options)


def tiny(head, name, **settings):
    import transformers

    transformers.set_seed(0)
    config = transformers.AutoConfig.from_pretrained(
        name, initializer_range=0.5, **ENCODERS[name], **settings
    )
    return getattr(transformers, f"AutoModel{head}").from_config(config).eval()


def whole_batch(task, model, count=24):
    return tok.Loader("shards", count, task=task, model=model, shuffle=False).next_batch()


def assert_same_loss(model, ours, theirs):
    for key in ours:
        assert ours[key].equal(theirs[key]), key
    assert model(**ours).loss.item() == pytest.approx(model(**theirs).loss.item(), rel=1e-6)


@pytest.mark.parametrize("name", ENCODERS)
def test_pairs(name):
    from transformers import DataCollatorWithPadding

    records, tokenizer = records_of("nli"), tokenizer_of(name)
    tok.shard(records, name, out="shards", field=PAIR, keep="label")
    numbers = {"entailment": 0, "neutral": 1, "contradiction": 2}
    model = tiny("ForSequenceClassification", name, label2id=numbers, id2label=dict(enumerate(numbers)))
    for length, truncate, strategy in ((64, None, True), (15, None, True), (22, "first", "only_first")):
        rows = [
            tokenizer(*map(one.get, PAIR), truncation=strategy, max_length=length)
            | {"label": numbers[one["label"]]}
            for one in records
        ]
        ours = whole_batch(tok.Documents(length, field=PAIR, truncate=truncate, pad_to="longest"), model)
        assert ("token_type_ids" in ours) == (name == BERT)
        assert_same_loss(model, ours, DataCollatorWithPadding(tokenizer)(rows))


def test_token_types_go_only_to_a_model_that_reads_them_as_such(vocab):
    import transformers

    tok.shard(records_of("nli"), vocab, out="shards", field=PAIR)
    takes = {"Bert": True, "Albert": True, "Funnel": True, "XLNet": True, "DebertaV2": False, "GPT2": False}
    for name, expected in takes.items():
        batch = whole_batch(tok.Documents(32, field=PAIR), getattr(transformers, f"{name}Config")())
        assert ("token_type_ids" in batch) == expected, name
    tok.shard(records_of("nli"), vocab, out="shards", field=PAIR, keep="label", force=True)
    with pytest.raises(tok.TokError, match="pads on the right"):
        whole_batch(tok.Documents(32, field=PAIR), transformers.XLNetConfig())


def tagged_sentences():
    """The sample's, with words that try a tokenizer: one that has no pieces in BERT, and one with a space."""
    odd = {"tokens": ["\u200b", "New York", "naïve", "中文"], "tags": ["B-PER", "B-LOC", "O", "I-LOC"]}
    return [*tagged_records(23), odd]


@pytest.mark.parametrize("name", ENCODERS)
def test_tags(name):
    from transformers import AutoTokenizer, DataCollatorForTokenClassification

    records, tags = tagged_sentences(), ["O", "B-PER", "I-PER", "B-ORG", "B-LOC", "I-LOC"]
    tokenizer = tokenizer_of(name, add_prefix_space=True)
    tok.shard(write("ner.jsonl", jsonl(records)), name, out="shards", field="tokens", tags="tags")
    model = tiny("ForTokenClassification", name, id2label=dict(enumerate(tags)))
    for length in (64, 14):
        rows, word_ids = [], []
        for one in records:
            row = tokenizer(one["tokens"], is_split_into_words=True, truncation=True, max_length=length)
            words = row.word_ids()
            labels = [
                -100 if word in (None, before) else tags.index(one["tags"][word])
                for before, word in zip([None, *words], words, strict=False)
            ]
            rows.append(row | {"labels": labels})
            word_ids.append([-1 if word is None else word for word in words] + [-1] * (length - len(words)))
        ours = whole_batch(tok.Documents(length, pad_to="longest"), model)
        assert_same_loss(model, ours, DataCollatorForTokenClassification(tokenizer)(rows))
        assert whole_batch(tok.Documents(length), None)["word_ids"].tolist() == word_ids
    tok.load_vocab("shards").save("saved")
    words = records[0]["tokens"]
    for stored in (tok.load_vocab("shards").to_transformers(), AutoTokenizer.from_pretrained("saved")):
        assert (
            stored(words, is_split_into_words=True).input_ids
            == tokenizer(words, is_split_into_words=True).input_ids
        )


def test_several_labels():
    from transformers import DataCollatorWithPadding

    names, tokenizer = ["the", "at", "Monday", "unused", "storm"], tokenizer_of(BERT)
    texts = [one["premise"] for one in records_of("nli")]
    lists = [[name for name in names[1:] if name in text] for text in texts]
    records = [{"text": text, "labels": own} for text, own in zip(texts, lists, strict=True)]
    tok.shard(records, BERT, out="shards", keep="labels")
    model = tiny("ForSequenceClassification", BERT, id2label=dict(enumerate(names)))
    rows = [
        tokenizer(one["text"]) | {"labels": [float(name in one["labels"]) for name in names]}
        for one in records
    ]
    ours = whole_batch(tok.Documents(64, pad_to="longest"), model)
    assert_same_loss(model, ours, DataCollatorWithPadding(tokenizer)(rows))
    assert model.config.problem_type == "multi_label_classification"


@pytest.mark.parametrize("name", [BERT, ROBERTA])
def test_triplets_give_the_loss_of_sentence_transformers(name):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.losses import MultipleNegativesRankingLoss

    tiny("", name).save_pretrained("model")
    tokenizer_of(name).save_pretrained("model")
    model = SentenceTransformer("model", device="cpu").eval()
    model.max_seq_length, loss = 12, MultipleNegativesRankingLoss(model)
    records, fields = records_of("search"), ("anchor", "positive", "negative")
    tok.shard(records, model.tokenizer, out="shards", field=fields)
    batch = whole_batch(tok.Fields(12), model)
    ours = [{key: batch[f"{field}_{key}"] for key in ("input_ids", "attention_mask")} for field in fields]
    theirs = [model.preprocess([one[field] for one in records]) for field in fields]
    assert loss(ours, None).item() == pytest.approx(loss(theirs, None).item(), rel=1e-5)
    assert loss(ours[::-1], None).item() != pytest.approx(loss(theirs, None).item(), rel=1e-3)


@pytest.mark.parametrize("kind", ["pairs", "tags"])
def test_trainer_takes_the_dataset_with_its_own_collators(kind):
    import transformers

    if kind == "pairs":
        tok.shard(records_of("nli"), BERT, out="shards", field=PAIR, keep="label")
        model, field, collator = tiny("ForSequenceClassification", BERT), PAIR, None
    else:
        tok.shard(tagged_sentences(), BERT, out="shards", field="tokens", tags="tags")
        model, field = tiny("ForTokenClassification", BERT, num_labels=5), None
        collator = transformers.DataCollatorForTokenClassification(tokenizer_of(BERT))
    arguments = transformers.TrainingArguments(
        "out", use_cpu=True, report_to=[], per_device_eval_batch_size=24
    )
    expected = model(**whole_batch(tok.Documents(32, field=field), model)).loss.item()
    for pad_to in ("max", "longest"):
        rows = tok.Dataset("shards", tok.Documents(32, field=field, pad_to=pad_to), model=model)
        for collate in (collator, rows.collate):
            trainer = transformers.Trainer(model, arguments, collate, processing_class=tokenizer_of(BERT))
            assert trainer.evaluate(rows)["eval_loss"] == pytest.approx(expected, rel=1e-5)


def test_a_model_that_would_misread_the_batch_is_refused():
    import transformers

    tok.shard(records_of("nli"), BERT, out="shards", field=PAIR, keep="label")
    task, size = tok.Documents(32, field=PAIR), len(tokenizer_of(BERT))
    with pytest.raises(tok.TokError, match="model's own vocabulary"):
        whole_batch(task, tiny("ForSequenceClassification", ROBERTA))
    decoder = transformers.GPT2Config(vocab_size=size, n_embd=8, n_layer=1, n_head=1, pad_token_id=1)
    with pytest.raises(tok.TokError, match="finds the end of a row"):
        whole_batch(task, transformers.GPT2ForSequenceClassification(decoder))
    with pytest.warns(tok.TokWarning, match="3 outputs"):
        whole_batch(task, tiny("ForSequenceClassification", BERT, num_labels=3))
    tok.shard(tagged_records(24), BERT, out="shards", tags="tags", force=True)
    for outputs in (2, 9):
        with pytest.raises(tok.TokError, match=f"{outputs} outputs, and 'tags' .* has 5 labels"):
            whole_batch(tok.Documents(32), tiny("ForTokenClassification", BERT, num_labels=outputs))

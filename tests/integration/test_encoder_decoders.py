"""With `model=`, a batch of pairs is that of the model's tokenizer and DataCollatorForSeq2Seq, and has its loss."""

import os
import pickle

import pytest

import tok
from helpers.support import SAMPLE
from tok.loader.integrations.encoder_decoders import STARTS

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]
SOURCES, TARGETS = (
    (SAMPLE / f"translation/train.{name}").read_text().splitlines()[:8] for name in ("en", "es")
)
PAIRS = [{"en": source, "es": target} for source, target in zip(SOURCES, TARGETS, strict=True)]
LETTERS = ["<s>", "<pad>", "</s>", "<unk>", "▁", *sorted(set("".join(SOURCES + TARGETS)) - {" "})]
SIZES = {
    **dict.fromkeys(("d_model", "hidden_size", "d_ff", "intermediate_size"), 8),
    **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim", "d_kv", "head_dim", "attention_window"), 4),
    **dict.fromkeys(("num_heads", "num_attention_heads", "num_key_value_heads", "num_experts"), 2),
    **{f"{stem}{side}_attention_heads": 2 for stem in ("", "num_") for side in ("encoder", "decoder")},
    **{f"{stem}{side}_layers": 1 for stem in ("", "num_") for side in ("encoder", "decoder")},
    **dict.fromkeys(("num_layers", "num_hidden_layers"), 1),
    "init_std": 0.5,
}


def tiny(name, size, pad, end, start):
    import transformers as t

    t.set_seed(0)
    kind, ids = getattr(t, name), {"pad_token_id": pad, "eos_token_id": end}

    def settings(config, **more):
        usual = config().to_dict()
        sizes = SIZES | dict.fromkeys(("vocab_size", "src_vocab_size", "tgt_vocab_size"), size)
        return {key: value for key, value in sizes.items() if key in usual} | ids | more

    if name == "EncoderDecoderModel":
        halves = (t.BertConfig(**settings(t.BertConfig)) for _ in range(2))
        config = t.EncoderDecoderConfig.from_encoder_decoder_configs(
            *halves, pad_token_id=pad, decoder_start_token_id=start
        )
    elif name.startswith("T5Gemma"):
        half = settings(t.T5GemmaModuleConfig, bos_token_id=start)
        encoder = half
        if name.startswith("T5Gemma2"):
            vision = {key: value for key, value in half.items() if key in t.SiglipVisionConfig().to_dict()}
            encoder = {"text_config": half, "vision_config": vision}
        config = kind.config_class(encoder=encoder, decoder=half, vocab_size=size, **ids)
    else:
        config = kind.config_class(**settings(kind.config_class, decoder_start_token_id=start))
    return kind(config).eval()


def check_against_transformers(vocab, tokenizer, model, **languages):
    import torch
    import transformers as t

    tok.shard(PAIRS, vocab, out="pairs", field=["en", "es"], force=True)
    whole = tokenizer(SOURCES, text_target=TARGETS)
    length = sorted(map(len, whole["labels"]))[4]  # so that some are cut, one just fits, and some are padded
    rows = [
        tokenizer(source, text_target=target, truncation=True, max_length=length, return_token_type_ids=False)
        for source, target in zip(SOURCES, TARGETS, strict=True)
    ]
    theirs = t.DataCollatorForSeq2Seq(tokenizer, model, padding="max_length", max_length=length)(rows)
    # Some classes overwrite the -100 in labels that they are given to shift.
    theirs["labels"] = t.DataCollatorForSeq2Seq(tokenizer)(rows)["labels"]
    task = tok.Translation("en", "es", length, length, overflow="truncate", **languages)
    for given in (model.config, model):
        ours = tok.Loader("pairs", len(PAIRS), task=task, model=given, shuffle=False).next_batch()
        for key in ("input_ids", "attention_mask", "labels"):
            assert ours[key].tolist() == theirs[key].tolist()
        if "decoder_input_ids" in theirs:  # the others shift inside `forward`, and the loss shows how
            real = theirs["labels"] != -100
            assert ours["decoder_input_ids"][real].tolist() == theirs["decoder_input_ids"][real].tolist()
    with torch.no_grad():
        assert model(**ours).loss.item() == pytest.approx(model(**theirs).loss.item(), rel=1e-6)

    task = tok.Translation("en", "es", length, length, **languages)
    fit = sum(max(map(len, pair)) <= length for pair in zip(whole["input_ids"], whole["labels"], strict=True))
    assert len(tok.Dataset("pairs", task, model=model)) == fit


@pytest.fixture
def t5(vocab):
    """A fresh T5 for the learned vocabulary, and shards of pairs."""
    tok.shard(PAIRS, vocab, out="pairs", field=["en", "es"])
    return tiny("T5ForConditionalGeneration", 600, pad=0, end=3, start=0)


@pytest.mark.parametrize("name", STARTS)
def test_each_class_in_the_table_starts_its_decoder_as_the_table_says(name, vocab):
    import transformers as t

    tokenizer = t.PreTrainedTokenizerFast.from_pretrained(vocab)
    check_against_transformers(vocab, tokenizer, tiny(name, 600, pad=0, end=3, start=tokenizer.mask_token_id))


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small", "facebook/bart-large-cnn"])
def test_published_models(name):
    import transformers as t

    config = t.AutoConfig.from_pretrained(name)
    ids = config.pad_token_id, config.eos_token_id, config.decoder_start_token_id
    model = tiny(config.architectures[0], config.vocab_size, *ids)
    check_against_transformers(name, t.AutoTokenizer.from_pretrained(name), model)


def multilingual(kind, **options):
    """Save a tokenizer of single letters as "saved", with its default language."""
    import transformers as t

    if kind == "NllbTokenizer":
        pieces = {piece: number for number, piece in enumerate(LETTERS)}
    else:
        pieces = [(piece, -1.0) for piece in (*LETTERS, "en_XX")]
    getattr(t, kind)(vocab=pieces, **options).save_pretrained("saved")


@pytest.mark.parametrize(
    ("kind", "options", "name", "source", "target"),
    [
        ("MBartTokenizer", {}, "MBart", "de_DE", "es_XX"),
        ("MBart50Tokenizer", {}, "MBart", "de_DE", "es_XX"),
        ("NllbTokenizer", {}, "M2M100", "deu_Latn", "spa_Latn"),
        ("NllbTokenizer", {"legacy_behaviour": True}, "NllbMoe", "deu_Latn", "spa_Latn"),
    ],
)
def test_language_codes_stand_where_the_tokenizer_puts_them(kind, options, name, source, target):
    import transformers as t

    multilingual(kind, **options)
    tokenizer = t.AutoTokenizer.from_pretrained("saved", src_lang=source, tgt_lang=target)
    model = tiny(f"{name}ForConditionalGeneration", len(tokenizer), pad=1, end=2, start=2)
    tok.load_vocab("saved").save("copied")
    tokenizer.backend_tokenizer.save("alone.json")  # which has no class to go by, and no pad token by name
    for vocab in ("saved", "copied", "alone.json"):
        check_against_transformers(vocab, tokenizer, model, source_lang=source, target_lang=target)

    for languages, cause in (
        ({}, "has no source_lang"),
        ({"source_lang": source}, "has no target_lang"),
        ({"source_lang": "de", "target_lang": target}, f"nearest are '{source}'"),
        ({"source_lang": source, "target_lang": target.lower()}, f"nearest are '{target}'"),
        ({"source_lang": source, "target_lang": "<pad>"}, "no such language code"),
    ):
        with pytest.raises(tok.TokError, match=cause):
            tok.Loader("pairs", 2, task=tok.Translation("en", "es", 99, 99, **languages), model=model)


def test_the_class_overrules_the_place_and_the_language_that_the_file_has():
    import transformers as t

    multilingual("NllbTokenizer", legacy_behaviour=True, src_lang="<unk>")
    t.AutoTokenizer.from_pretrained("saved").backend_tokenizer.save("legacy.json")
    multilingual("NllbTokenizer")
    os.replace("legacy.json", "saved/tokenizer.json")
    tokenizer = t.AutoTokenizer.from_pretrained("saved", src_lang="deu_Latn", tgt_lang="spa_Latn")
    model = tiny("M2M100ForConditionalGeneration", len(tokenizer), pad=1, end=2, start=2)
    check_against_transformers("saved", tokenizer, model, source_lang="deu_Latn", target_lang="spa_Latn")


def test_a_decoder_that_generates_from_another_start_than_it_learns_gets_a_warning(t5):
    model = tiny("MBartForConditionalGeneration", 600, pad=0, end=3, start=2)
    with pytest.warns(tok.TokWarning, match="pass decoder_start_token_id=3 to generate"):
        tok.Dataset("pairs", tok.Translation("en", "es", 99, 99), model=model)


def test_spans_are_framed_for_t5():
    import transformers as t

    name = "google-t5/t5-small"
    tok.shard(SOURCES, name, out="shards")
    framed = tok.Dataset("shards", tok.SpanCorruption(16, 8), model=t.AutoConfig.from_pretrained(name))
    by_hand = tok.Dataset("shards", tok.SpanCorruption(16, 8, source_eos=True))
    for ours, theirs in zip(framed, by_hand, strict=True):
        assert {key: ours[key].tolist() for key in ours} == {key: theirs[key].tolist() for key in theirs}


def test_a_state_without_the_model_s_frames_goes_on_with_its_own_rows(t5):
    longest = max(map(len, tok.open("pairs", "es")))
    task = tok.Translation("en", "es", 99, longest + 1)  # which has room for the end token alone
    plain = tok.Loader("pairs", 1, task=task, device="cpu")
    loader = tok.Loader("pairs", 1, task=task, model=t5)
    assert len(loader) < len(plain)
    plain.next_batch()
    with pytest.warns(tok.TokWarning, match="saved without the special tokens"):
        loader.load_state_dict(plain.state_dict())
    assert len(loader) == len(plain)
    for _ in range(2 * len(plain)):
        ours, theirs = loader.next_batch(), plain.next_batch()
        assert all(ours[key].equal(theirs[key]) for key in theirs)


def test_what_cannot_be_framed_is_refused(t5):
    import transformers as t

    class Shifted(t.T5ForConditionalGeneration):
        def prepare_decoder_input_ids_from_labels(self, labels):
            return labels

    ids = {"vocab_size": 600, "pad_token_id": 0, "eos_token_id": 3}
    for model, options, cause in (
        (t.GPT2Config(), {}, "GPT2Config is not one"),
        (t.WhisperConfig(), {}, "does not know how WhisperConfig starts"),
        (t.SeamlessM4TConfig(), {}, "add_special_tokens=True"),
        (t.T5Model(t5.config), {}, "model=model.config"),
        (Shifted(t5.config), {}, "a way of its own"),
        (t.T5Config(**ids), {}, "has no decoder_start_token_id"),
        (t.BartConfig(vocab_size=600), {}, "build the model with pad_token_id=0, eos_token_id=3"),
        (t.BartConfig(**ids, decoder_start_token_id=1), {}, r"start_token_id is 1 \('\[UNK\]'\)"),
        (t.BartConfig(**ids, decoder_start_token_id=300), {}, "with decoder_start_token_id=3"),
        (t.MarianConfig(**ids), {}, "has no such id"),
        (t5, {"labels_pad_id": 0}, "passes over only -100"),
        (t5, {"input_pad_id": 4}, "pads with 0"),
        (t5, {"decoder_start": 2}, "decoder_start is 2"),
        (t5, {"source_lang": "en_XX"}, "has no language codes"),
    ):
        with pytest.raises(tok.TokError, match=cause):
            tok.Loader("pairs", 2, task=tok.Translation("en", "es", 99, 99, **options), model=model)


def test_wrappers_workers_and_the_trainer(t5):
    import peft
    import transformers as t

    task, model = (
        tok.Translation("en", "es", 64, 64),
        peft.get_peft_model(t5, peft.LoraConfig(task_type="SEQ_2_SEQ_LM")),
    )
    batch = tok.Loader("pairs", len(PAIRS), task=task, model=model, shuffle=False).next_batch()
    assert (batch["input_ids"][:, 0] == 2).all()
    rows = pickle.loads(pickle.dumps(tok.Dataset("pairs", task, model=model)))
    arguments = t.Seq2SeqTrainingArguments("run", per_device_eval_batch_size=len(PAIRS), use_cpu=True)
    trainer = t.Seq2SeqTrainer(model, arguments, eval_dataset=rows, data_collator=rows.collate)
    assert trainer.evaluate()["eval_loss"] == pytest.approx(model(**batch).loss.item())

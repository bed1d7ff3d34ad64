"""`tok vocab --extend` and `--prune`, from a published model's folder to the new one."""

import collections
import itertools
import json
from pathlib import Path

import pytest
from tokenizers import Tokenizer

import tok
from helpers.published import SHAPES, TEMPLATE, cyrillic, published, spanish, trained
from helpers.support import contents, jsonl, oracle, run, run_json, stories, write
from tok.vocab.vocabulary import pieces_checksum
from twins import bpe as bpe_twin
from twins import pruning as pruning_twin

BPE = ("gpt2", "llama3", "mistral")
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(strips accents|sample is too small|more tokens):tok.TokWarning"
)


def read_json(path):
    return json.loads(Path(path).read_text())


def tokens(vocab, texts):
    return sum(map(len, oracle(vocab.source, texts)))


def check_same_settings(old, new):
    """The folder says all that the old one did, in the new ids."""
    before, after = read_json(f"{old}/tokenizer.json"), read_json(f"{new}/tokenizer.json")
    for key in ("normalizer", "pre_tokenizer", "decoder"):
        assert after[key] == before[key]
    assert after["model"].get("ignore_merges") == before["model"].get("ignore_merges")
    vocab, theirs = tok.load_vocab(new), Tokenizer.from_file(f"{new}/tokenizer.json")
    assert theirs.get_vocab() == vocab.ids
    assert vocab.roles == tok.load_vocab(old).roles
    padded, _ = theirs.encode_batch(["", "<café>"])
    assert padded.ids[:3] == [vocab.bos_id, vocab.eos_id, vocab.eos_id]
    assert vocab.decode([vocab.ids["<café>"]]) == ("<cafe>" if before["normalizer"] else "<café>")
    config = read_json(f"{new}/tokenizer_config.json")
    assert config["model_max_length"] == 99
    assert {token["content"]: int(index) for index, token in config["added_tokens_decoder"].items()} == {
        token["content"]: token["id"] for token in after["added_tokens"]
    }
    assert Path(new, "chat_template.jinja").read_text() == TEMPLATE


@pytest.mark.parametrize("shape", [*BPE, "bert"])
def test_extending_keeps_every_id_and_setting_and_serves_the_new_script(shape):
    old, texts = tok.load_vocab(published(shape)), cyrillic()
    vocab = tok.learn_vocab(texts[100:], extend="old", add=80, reserved_tokens=["<a>", "<b>"], out="new")

    assert (len(vocab), vocab.engine) == (len(old) + 80, "native")
    assert vocab.pieces[: len(old)] == old.pieces
    assert vocab.special_ids == [*old.special_ids, len(vocab) - 2, len(vocab) - 1]
    check_same_settings("old", "new")
    assert vocab.encode(texts[:100]) == oracle(vocab.source, texts[:100])
    assert vocab.unk_id not in itertools.chain(*vocab.encode(texts))
    if shape in BPE:
        assert tokens(vocab, texts[:100]) < 0.5 * tokens(old, texts[:100])
        assert vocab.encode(stories(50)) == old.encode(stories(50))
        assert [vocab.decode(ids) for ids in vocab.encode(texts[:100])] == texts[:100]

    found = read_json("new/old_ids.json")
    old_ids = found.pop("old_ids")
    assert found == {
        "change": "extend",
        "old_name": "old",
        "old_checksum": pieces_checksum(old),
        "old_size": len(old),
    }
    assert old_ids[: len(old)] == [[index] for index in range(len(old))]
    assert old_ids[-1] == old.encode("<b>")
    tok.load_vocab("new").save("copy")
    assert contents("copy")["old_ids.json"] == contents("new")["old_ids.json"]


@pytest.mark.parametrize("shape", ["gpt2", "mistral"])
def test_from_text_to_the_twins_merges(shape):
    texts, theirs = spanish()[:300], Tokenizer.from_str(trained(shape))
    if shape == "mistral":  # only letters that have a piece, so that spaces alone divide the words
        known = {letter for letter in theirs.get_vocab() if letter.isalpha()}
        texts = [" ".join("".join(c if c in known else " " for c in text).split()) for text in texts]
        words = [f"▁{word}" for text in texts for word in text.split()]
    else:
        words = [word for text in texts for word, _ in theirs.pre_tokenizer.pre_tokenize_str(text)]
    splits = {word: [token.value for token in theirs.model.tokenize(word)] for word in set(words)}
    pieces = sorted(theirs.get_vocab(), key=theirs.token_to_id)
    expected, pairs = bpe_twin.choose(
        collections.Counter(words), splits, pieces, len(pieces) + 40, 1, (), False
    )

    vocab = tok.learn_vocab(texts, extend=published(shape), add=40)
    assert vocab.pieces == expected
    old_merges = json.loads(trained(shape))["model"]["merges"]
    assert json.loads(vocab.source)["model"]["merges"] == [*old_merges, *map(list, pairs)]


@pytest.mark.parametrize("word", ["revisionx", "#versionx"])
def test_merges_that_are_strings_stay_so_unless_one_would_be_passed_over(word):
    whole = json.loads(trained("gpt2"))
    whole["pre_tokenizer"]["pretokenizers"][0]["use_regex"] = False
    whole["model"]["merges"] = list(map(" ".join, whole["model"]["merges"]))
    texts = [word[:-1]] * 9 + [word]
    with pytest.warns(tok.TokWarning, match="fills only"):
        vocab = tok.learn_vocab(texts, extend=write("t.json", json.dumps(whole)), add=20)
    assert oracle(vocab.source, [word]) == [[len(vocab) - 1]]
    assert isinstance(json.loads(vocab.source)["model"]["merges"][0], str) == (word == "revisionx")


def test_a_character_that_falls_back_to_bytes_gets_a_piece_only_if_that_pays():
    texts = ["жук " * 50, "中"]
    assert tok.learn_vocab(texts, extend=published("mistral"), add=6).pieces[-6:-3] == ["ж", "к", "у"]
    assert "中" not in tok.learn_vocab(texts, extend="old", add=6).ids
    assert tok.learn_vocab(texts, extend="old", add=7).pieces[-1] == "中"


def test_wordpiece_takes_unknown_characters_first_and_the_commonest_of_those():
    texts = ["lasailor " * 500, "жук жук ку", "ж"]
    old = tok.load_vocab(published("bert"))
    with pytest.warns(tok.TokWarning, match="1 more would be needed"):
        vocab = tok.learn_vocab(texts, extend=old, add=3)
    assert vocab.pieces[-3:] == ["ж", "к", "##к"]
    assert tok.learn_vocab(texts, extend=old, add=5).pieces[-2:] == ["##у", "lasailor"]
    assert tok.learn_vocab(texts, extend=old, add=2, max_alphabet=1).pieces[-2:] == ["ж", "lasailor"]

    tok.learn_vocab(texts, extend=old, add=5, out="new")
    assert read_json("new/old_ids.json")["old_ids"][-2:] == [[old.unk_id], old.encode("lasailor")]


def test_a_normalizer_that_strips_the_languages_marks_is_told_of():
    def told(texts):
        warnings = tok.learn_vocab(texts, extend=published("bert"), add=3).report.warnings
        return [warning for warning in warnings if "strips accents and other marks" in warning]

    assert "100% of the sample's words have, such as 'bạn'" in told(["bạn bàn bạn"])[0]
    assert not told([*stories(200), "A café by the zoo."])


@pytest.mark.parametrize("shape", SHAPES)
def test_pruning_keeps_the_twins_pieces(shape):
    whole = json.loads(trained(shape)) | {"added_tokens": [], "post_processor": None, "padding": None}
    if shape == "bert":
        del whole["model"]["vocab"]["[unused0]"]
    old = tok.Vocab(json.dumps(whole).encode(), {})
    fixed = {p for p in old.ids if len(p.removeprefix("##")) == 1 or p.startswith("<")}
    texts, size = stories(12), len(fixed) + 40
    vocab = tok.learn_vocab(texts, size, prune=old)
    assert set(vocab.pieces) == pruning_twin.prune(old.source, texts, size, fixed)


@pytest.mark.parametrize("shape", SHAPES)
def test_pruning_keeps_the_settings_and_beats_keeping_the_lowest_ids(shape):
    old, texts = tok.load_vocab(published(shape)), spanish()
    size = len(old) - 100
    vocab = tok.learn_vocab(texts[100:], size, prune="old", out="new")

    assert (len(vocab), vocab.engine) == (size, "native")
    check_same_settings("old", "new")
    assert [old.pieces[index] for (index,) in read_json("new/old_ids.json")["old_ids"]] == vocab.pieces
    assert "[unused0]" not in vocab.ids
    whole = json.loads(old.source)
    lowest = {piece for index, piece in enumerate(old.pieces) if index < size or len(piece) == 1}
    whole["model"] = pruning_twin.with_only(whole["model"], lowest)
    assert tokens(vocab, texts[:100]) < sum(map(len, oracle(json.dumps(whole).encode(), texts[:100])))
    for text in stories(50):
        assert vocab.decode(vocab.encode(text)) == old.decode(old.encode(text))
    if shape in BPE:
        model = Tokenizer.from_str(
            vocab.source.decode().replace('"ignore_merges":true', '"ignore_merges":false')
        ).model
        assert all(len(model.tokenize(piece)) == 1 for piece in vocab.pieces if not piece.startswith("<"))


def test_one_may_prune_and_then_extend_twice():
    first = tok.learn_vocab(stories(50), 400, prune=published("llama3"))
    second = tok.learn_vocab(cyrillic(300), extend=first, add=30, reserved_tokens=["<a>"])
    third = tok.learn_vocab(spanish()[:300], extend=second, add=30, out="new")
    assert third.pieces[:430] == second.pieces
    assert read_json("new/old_ids.json")["old_checksum"] == pieces_checksum(second)
    check_same_settings("old", "new")


@pytest.mark.parametrize("flags", [["--extend", "old", "--add", 64], ["--prune", "old", "--size", 300]])
def test_the_command_reports_before_and_after_and_the_curve_for_any_workers(flags):
    old, texts = tok.load_vocab(published("gpt2")), spanish()
    write("c/train.jsonl", jsonl(texts[50:]))
    write("c/validation.jsonl", jsonl(texts[:50]))
    report = run_json("vocab", "c", *flags, "--curve", "--workers", 1, "-o", "one")
    shown = run("vocab", "c", *flags, "--curve", "--workers", 3, "-o", "three").stderr
    assert contents("one") == contents("three")

    size = len("".join(texts[:50]).encode())
    before, after = (size / tokens(vocab, texts[:50]) for vocab in (old, tok.load_vocab("one")))
    assert (report["before"]["bytes_per_token"], report["held_out"]["bytes_per_token"]) == (before, after)
    assert f"Held out (50 documents): {before:.2f} bytes per token before, {after:.2f} after" in shown
    curve = [(point["size"], point["bytes_per_token"]) for point in report["curve"]]
    assert [curve[0][0], curve[-1][0]] == sorted([report["old_size"], report["size"]])
    smaller = run_json("vocab", "c", *flags, "--fraction", 0.9)  # the curve always holds text out
    ends = (smaller[key]["bytes_per_token"] for key in ("before", "held_out"))
    assert [curve[0][1], curve[-1][1]] == sorted(ends)
    assert len(curve) == 7
    assert [rate for _, rate in curve] == sorted(rate for _, rate in curve)
    assert " ".join(map(str, flags)) in run("inspect", "one").stdout


def test_slices_fields_and_little_memory():
    texts = cyrillic()
    write("c.jsonl", jsonl({"a": text, "b": text[::-1]} for text in texts))
    options = {"extend": published("gpt2"), "add": 30}
    by_field = tok.learn_vocab("c.jsonl", split="train[:200]", field=["a", "b"], per_field=True, **options)
    assert by_field["a"].source == tok.learn_vocab(texts[:200], **options).source != by_field["b"].source

    many = [
        *texts[:300],
        *(f"{n:x}".translate(str.maketrans("0123456789", "ghijklmnop")) for n in range(60_000)),
    ]
    with pytest.warns(tok.TokWarning, match="dropped the rarest words"):
        one, two = (tok.learn_vocab(many, memory="2MB", workers=n, **options) for n in (1, 2))
    assert one.source == two.source


def test_a_sample_that_cannot_fill_the_pieces_is_told_of():
    with pytest.warns(tok.TokWarning, match="fills only 1 of the 9 pieces"):
        tok.learn_vocab(["zq"], extend=published("gpt2"), add=9)


@pytest.mark.parametrize(
    ("shape", "options", "reason"),
    [
        ("xlm-r", {"extend": "old", "add": 5}, "cannot add to a Unigram model: its scores"),
        ("gpt2", {"extend": "old"}, "needs `add`"),
        ("gpt2", {"add": 5}, "needs `extend`"),
        ("gpt2", {"prune": "old"}, "needs `size`"),
        ("gpt2", {"extend": "old", "add": 5, "prune": "old"}, "does not combine"),
        ("gpt2", {"extend": "old", "add": 5, "size": 30_000}, "`size` has no meaning"),
        ("gpt2", {"extend": "old", "add": 5, "eos": "<e>"}, "`eos` has no meaning"),
        (
            "gpt2",
            {"prune": "old", "size": 300, "reserved_tokens": ["<e>"]},
            "`reserved_tokens` has no meaning",
        ),
        ("gpt2", {"extend": "old", "add": 5, "max_alphabet": 5}, "its alphabet is bytes"),
        ("gpt2", {"extend": "old", "add": 1, "reserved_tokens": ["<a>", "<b>"]}, "less than the 2 reserved"),
        ("gpt2", {"extend": "old", "add": 5, "reserved_tokens": ["<s>"]}, "has the piece '<s>' already"),
        ("gpt2", {"extend": "old", "add": 2**21}, "more pieces than BPE can have"),
        ("gpt2", {"prune": "old", "size": 9000}, "would prune nothing"),
        (
            "gpt2",
            {"prune": "old", "size": 258},
            "too small for the alphabet .* 256 pieces, and its 3 special",
        ),
    ],
)
def test_what_cannot_be_done_is_refused_before_the_corpus_is_read(shape, options, reason):
    published(shape)
    with pytest.raises(tok.UsageError, match=reason):
        tok.learn_vocab("no-such-corpus.jsonl", **options)


def test_a_special_token_that_is_a_word_does_not_become_a_piece():
    old = tok.learn_vocab(stories(50), 300, model="bpe", eos="END")
    with pytest.raises(tok.UsageError, match="ordinary text would then become that token"):
        tok.learn_vocab(spanish(), extend=old, add=5)
    vocab = tok.learn_vocab(
        ["END ENDS"] * 9 + spanish()[:50], extend=published("llama3"), add=30, reserved_tokens="END"
    )
    assert vocab.ids["END"] not in vocab.encode("END")


@pytest.mark.parametrize("name", ["v", "v/tokenizer.json"])
def test_the_old_vocabulary_is_never_replaced(name):
    tok.learn_vocab(stories(50), 300, model="bpe", out="v")
    before = contents("v")
    with pytest.raises(tok.UsageError, match="holds the vocabulary that this run starts from"):
        tok.learn_vocab(spanish(), extend=name, add=5, out="v", force=True)
    assert contents("v") == before


def test_a_missing_vocabulary_is_blamed_on_the_flag_that_named_it():
    assert "or give --prune a vocabulary" in run("vocab", "c", "--prune", "./v", "--size", 9, status=1).stderr


def test_a_vocabulary_that_the_core_cannot_run_is_refused():
    whole = json.loads(trained("gpt2")) | {"normalizer": {"type": "NFKD"}}
    with pytest.raises(tok.TokError, match="its core lacks the normalizer NFKD"):
        tok.learn_vocab(spanish(), extend=write("t.json", json.dumps(whole)), add=5)


@pytest.mark.parametrize(
    ("marker", "options"),
    [
        ("<|endoftext|>", {"model": "bpe", "size": 300}),
        ("<|endoftext|>", {"size": 100}),
        ("<|endoftext|>", {"extend": "old", "add": 20}),
        ("[MASK]", {"size": 100}),
        ("<|doc_end|>", {"size": 100, "reserved_tokens": ["<|doc_end|>"]}),
        ("</s>", {"extend": "old", "add": 20}),
        ("<|doc_end|>", {"extend": "old", "add": 20, "reserved_tokens": ["<|doc_end|>"]}),
    ],
)
def test_text_that_spells_a_special_token_teaches_nothing(marker, options):
    published("llama3")
    texts = spanish()[:100]
    vocab = tok.learn_vocab(
        [f"{one}{marker}{two}" for one, two in zip(texts[::2], texts[1::2], strict=True)], **options
    )
    assert vocab.report.special_spellings == 50
    longer = [piece for piece in vocab.pieces if len(piece.removeprefix("##")) > 1]
    assert set(longer) <= set(tok.learn_vocab(texts, **options).pieces)
    assert vocab.unk_id not in vocab.encode(marker)  # it stays text when it is sharded

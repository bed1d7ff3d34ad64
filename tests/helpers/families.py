"""Random tiny vocabularies in the shape of each family, and text that is hard on them."""

import base64
import functools
import json
import random
import runpy

from tokenizers import Tokenizer, pre_tokenizers

import tok
from helpers.support import ROOT, oracle

charsmap = runpy.run_path(str(ROOT / "pipeline/native/unicode/make_tables.py"))["charsmap"]

# As their makers' files have them, and not as the core's table spells them.
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN2 = LLAMA3.replace("{1,3}", "")
QWEN35 = QWEN2.replace(r"?\p{L}+", r"?[\p{L}\p{M}]+").replace(r"[^\s\p{L}", r"[^\s\p{L}\p{M}")
O200K = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEKKEN = O200K.replace("(?i:'s|'t|'re|'ve|'m|'ll|'d)?", "").replace("{1,3}", "")
TIKTOKEN = r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,2}| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[一-龥぀-ゟ゠-ヿ]+",
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+|[^\r\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+"
    "| ?[\\p{P}\\p{S}]+[\r\n]*|\\s*[\r\n]+|\\s+(?!\\S)|\\s+",
]

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
NASTY = [
    *"aabbstlLrReEAB012     \n\n\r\t''/.,(<>▁▁",
    *"\0\x0b\x1c\x7f\x85\xa0\u1680\u2003\u2028\u202f\u205f\u3000\u200b\u200d—“éÉſǅʰжЖ中文ー・。한가²٣Ⅷ😀©™",
    *"\u0301\u0323\u0334\u0344\u0600\u094d\u0915\u0958\u1100\u1161\u11a8\u212b\ufb01\U00011de0",
    *(
        "'s",
        "'LL",
        "'re",
        "  ",
        "    ",
        "\r\n",
        "12345",
        "e\u0301",
        "<s>",
        "</s>",
        "<mask>",
        "<t>",
        "ab",
        "<unk>",
    ),
]
ADDED = [
    "<s>",
    "</s>",
    "<mask>",
    "<t>",
    "<t",
    "ab",
    "b a",
    "  ",
    "    ",
    "\n",
    "é",
    "中",
    "A",
    "▁a",
    "s>",
    "1",
]


def nasty_texts(rng, count, longest=120):
    """Each draws on only some of the characters, so that runs and rare neighbours turn up."""
    texts = []
    for _ in range(count):
        some = rng.sample(NASTY, rng.choice((2, 4, 8, 20, len(NASTY))))
        texts.append("".join(rng.choices(some, k=rng.randrange(rng.choice((4, 20, longest))))))
    return texts


def sequence(key, *parts):
    return {"type": "Sequence", key: list(parts)}


def split(regex, behavior="Isolated", invert=False):
    return {"type": "Split", "pattern": {"Regex": regex}, "behavior": behavior, "invert": invert}


def byte_level(use_regex=False, prefix=False):
    return {"type": "ByteLevel", "add_prefix_space": prefix, "trim_offsets": True, "use_regex": use_regex}


def replace(old, new, kind="String"):
    return {"type": "Replace", "pattern": {kind: old}, "content": new}


def metaspace(scheme="always", split=True):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}


def precompiled(replacements):
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(charsmap(replacements)).decode()}


def random_precompiled(rng):
    keys = [
        c for c in NASTY if "\0" not in c and (not c.isascii() or not c.isprintable() or rng.random() < 0.02)
    ]
    return precompiled({key: rng.choice(("", " ", "a", "b ", "é", "▁")) for key in rng.sample(keys, 14)})


NFC = {"type": "NFC"}
DIGITS = {"type": "Digits", "individual_digits": True}
MARK_SPACES = replace(" ", "▁")
STRIP_RIGHT = {"type": "Strip", "strip_left": False, "strip_right": True}
# name: (normalizer, pre-tokenizers)
BYTE_LEVEL = {
    "gpt2": (None, [byte_level(True)]),
    "gpt2 with a prefix": (None, [byte_level(True, True)]),
    "pythia": (NFC, [byte_level(True)]),
    "smollm2": (None, [DIGITS, byte_level(True)]),
    "runs of digits with a prefix": (None, [DIGITS | {"individual_digits": False}, byte_level(True, True)]),
    "llama3": (None, [split(LLAMA3), byte_level()]),
    "llama3 with a prefix": (None, [split(LLAMA3), byte_level(prefix=True)]),
    "llama3 then digits": (None, [split(LLAMA3), DIGITS, byte_level()]),
    "olmo2": (None, [split(LLAMA3, "Removed", True), byte_level()]),
    "qwen2": (NFC, [split(QWEN2), byte_level()]),
    "qwen3.5": (NFC, [split(QWEN35), byte_level()]),
    "o200k": (None, [split(O200K), byte_level()]),
    "tekken": (None, [split(TEKKEN), byte_level()]),
    "tiktoken": (None, [split(TIKTOKEN), byte_level()]),
    "deepseek": (sequence("normalizers"), [*map(split, DEEPSEEK), byte_level()]),
    "unsplit": (None, [byte_level()]),
}
SENTENCEPIECE = {
    "llama2": lambda rng: ([{"type": "Prepend", "prepend": "▁"}, MARK_SPACES], []),
    "mistral": lambda rng: ([], [metaspace(rng.choice(("first", "always", "never")), False)]),
    "metaspace": lambda rng: ([], [metaspace(rng.choice(("first", "always", "never")), True)]),
    "gemma": lambda rng: (
        [MARK_SPACES],
        [{"type": "Split", "pattern": {"String": " "}, "behavior": "MergedWithPrevious", "invert": False}],
    ),
    "t5": lambda rng: ([random_precompiled(rng)], [{"type": "WhitespaceSplit"}, metaspace()]),
    "flan": lambda rng: ([random_precompiled(rng), replace(" {2,}", " ", "Regex")], [metaspace()]),
    "new t5": lambda rng: (
        [random_precompiled(rng), STRIP_RIGHT, replace(" {2,}", "▁", "Regex")],
        [metaspace()],
    ),
}
FAMILIES = [
    *BYTE_LEVEL,
    *(f"{name} {model}" for name in SENTENCEPIECE for model in ("bpe", "unigram")),
    "wordpiece",
]


def random_merges(rng, words, pieces, count):
    """Merges of neighbours in `words`, some of them out of order, and some making a piece a second way."""
    words, merges = [list(word) for word in words if len(word) > 1], []
    for _ in range(count if words else 0):
        word = rng.choice(words)
        at = rng.randrange(max(1, len(word) - 1))
        if len(pair := word[at : at + 2]) == 2 and all(piece in pieces for piece in pair):
            word[at : at + 2] = ["".join(pair)]
            pieces.setdefault("".join(pair), len(pieces))
            merges.append(pair)
    for _ in range(rng.choice((0, 0, 20)) if merges else 0):
        a, b = rng.randrange(len(merges)), rng.randrange(len(merges))
        merges[a], merges[b] = merges[b], merges[a]
    if rng.random() < 0.5 and not any(" " in piece for pair in merges for piece in pair):
        return [" ".join(pair) for pair in merges]
    return merges


def byte_level_model(rng, texts):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    pieces = {piece: index for index, piece in enumerate(rng.sample(alphabet, rng.choice((256, 256, 200))))}
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False).pre_tokenize_str
    words = [word[:12] for text in texts for word, _ in spell(text)]
    merges = random_merges(rng, words, pieces, 600)
    for word in rng.sample(words, 10):  # pieces that no merge reaches
        pieces.setdefault(word[:3], len(pieces))
    model = {"type": "BPE", "vocab": pieces, "merges": merges, "ignore_merges": rng.random() < 0.5}
    if rng.random() < 0.2:
        model |= {"unk_token": "<unk>", "fuse_unk": rng.random() < 0.5}
        pieces.setdefault("<unk>", len(pieces))
    return model


def sentencepiece_model(rng, texts, kind):
    characters = sorted(set("".join(NASTY)) - {" "})
    known = [c for c in characters if rng.random() < (0.95 if c in "▁abst" else 0.7)]
    byte_fallback = rng.random() < 0.7
    bytes_known = [byte for byte in range(256) if byte_fallback and (len(known) % 3 or byte % 7)]
    listed = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in bytes_known), *known]
    pieces = {piece: index for index, piece in enumerate(listed)}
    words = [f"▁{text[:10]}".replace(" ", "▁") for text in texts]
    if rng.random() < 0.6:  # as real ones are, so that there are places to cut
        words = [
            f"▁{''.join(filter(test, text[:30]))}" for text in texts for test in (str.isalpha, str.isdigit)
        ]
    merges = random_merges(rng, words, pieces, 300)
    if kind == "unigram":
        scores = rng.choice(([-1.0, -2.0, -3.0], [-0.1, -0.2, -0.30000000000000004, -0.7], None))
        vocab = [[piece, rng.choice(scores) if scores else -12 * rng.random()] for piece in pieces]
        return {"type": "Unigram", "unk_id": 0, "vocab": vocab, "byte_fallback": byte_fallback}
    return {
        "type": "BPE",
        "vocab": pieces,
        "merges": merges,
        "unk_token": rng.choice(("<unk>", "<unk>", "<unk>", None)),
        "fuse_unk": rng.random() < 0.7,
        "byte_fallback": byte_fallback,
        "ignore_merges": rng.random() < 0.1,
    }


def wordpiece_model(rng, texts):
    parts = {text[at : at + size] for text in texts[:40] for at in range(6) for size in (1, 2, 3)}
    listed = ["<unk>", *sorted(parts - {""}), *(f"##{part}" for part in sorted(parts - {""}))]
    pieces = {piece: index for index, piece in enumerate(dict.fromkeys(listed))}
    model = {"type": "WordPiece", "vocab": pieces, "unk_token": "<unk>"}
    return model | {"continuing_subword_prefix": "##", "max_input_chars_per_word": 12}


def random_added_tokens(rng, normalizer):
    def flag(share):
        return rng.random() < share

    # `tokenizers` never ends on a token that normalizes to nothing, and panics where one of white space lies in what
    # its neighbour has stripped. Of two that normalize alike it takes either.
    whole = {"version": "1.0", "normalizer": normalizer, "model": {"type": "BPE", "vocab": {}, "merges": []}}
    theirs = Tokenizer.from_str(json.dumps(whole)).normalizer
    chosen = rng.sample(ADDED, rng.choice((0, 1, 3, 9)))
    by_form = {theirs.normalize_str(content) if theirs else content: content for content in chosen}
    contents = [content for form, content in by_form.items() if form]
    strips = 0 if any(text[:1].isspace() for text in (*by_form, *contents)) else 0.3
    return [
        {"id": 0, "content": content, "special": flag(0.4), "normalized": flag(0.4), "single_word": flag(0.2)}
        | {"lstrip": flag(strips), "rstrip": flag(strips)}
        for content in contents
    ]


def random_vocabulary(family, rng, texts):
    """The bytes of a tokenizer.json."""
    if family in BYTE_LEVEL:
        normalizer, parts = BYTE_LEVEL[family]
        model, decoder = byte_level_model(rng, texts), byte_level()
    elif family == "wordpiece":
        flags = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
        normalizer = {"type": "BertNormalizer"} | {flag: rng.random() < 0.5 for flag in flags}
        parts, model = [{"type": "BertPreTokenizer"}], wordpiece_model(rng, texts)
        decoder = {"type": "WordPiece", "prefix": "##", "cleanup": rng.random() < 0.7}
    else:
        shape, _, kind = family.rpartition(" ")
        normalizers, parts = SENTENCEPIECE[shape](rng)
        normalizer = sequence("normalizers", *normalizers) if normalizers else None
        model = sentencepiece_model(rng, texts, kind)
        strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
        stages = sequence("decoders", replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}, strip)
        decoder = rng.choice((stages, metaspace(), metaspace("never"), None))
    pre_tokenizer = sequence("pretokenizers", *parts) if len(parts) > 1 else next(iter(parts), None)
    whole = {"version": "1.0", "added_tokens": random_added_tokens(rng, normalizer), "normalizer": normalizer}
    whole |= {"pre_tokenizer": pre_tokenizer, "decoder": decoder, "model": model}
    return json.dumps(whole, ensure_ascii=rng.random() < 0.5, indent=rng.choice((None, 1))).encode()


def expected_ids(vocab, texts):
    """`tokenizers` finds a Unigram model's special tokens in text, so it gets a file in which they have other names."""
    whole = json.loads(vocab.source)
    if whole["model"]["type"] != "Unigram" or vocab.parse_special:
        return oracle(vocab.source, texts, vocab.parse_special)
    special = {token["content"] for token in whole["added_tokens"] if token["special"]}
    pieces = whole["model"]["vocab"]
    renamed = [entry for entry in pieces if entry[0] in special]
    for entry in renamed:
        entry[0] = f"never {entry[0]}"
    ids = oracle(json.dumps(whole).encode(), texts)
    # They are still added tokens, and hide what lies within them, but are now numbered with the new ones.
    now, then = (Tokenizer.from_str(source) for source in (json.dumps(whole), vocab.source.decode()))
    old_id = {now.token_to_id(t["content"]): then.token_to_id(t["content"]) for t in whole["added_tokens"]}
    return [[old_id.get(index, index) for index in row] for row in ids]


@functools.cache
def fuzzed_vocabulary(number):
    family, rng = FAMILIES[number % len(FAMILIES)], random.Random(number)
    vocab = tok.Vocab(random_vocabulary(family, rng, nasty_texts(rng, 60)), {}, parse_special=True)
    return vocab, Tokenizer.from_str(vocab.source.decode())

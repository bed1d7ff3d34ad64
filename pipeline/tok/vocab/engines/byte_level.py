"""Byte-level BPE: GPT-2, Llama 3, Qwen, O200K, Tekken, DeepSeek and their kin.

The last pattern that splits the text is the core's splitter. Any before it are steps that leave seams in the text.
"""

from functools import partial

import msgspec

from tok import _native
from tok.vocab.definition import Definition
from tok.vocab.engines.assembly import Assembly, MakeStep, bpe_model, lacking, normalizer_step
from tok.vocab.engines.patterns import DEEPSEEK_CJK, NUMBERS, PATTERNS, Family, Pattern, digits_of, recognise
from tok.vocab.files.tokenizer_json import Part, flattened

NUMBER, NUMERIC, CJK = 16, 512, 2048  # as in the core's unicode/classes.h


class Runs(msgspec.Struct, frozen=True):
    """Splits around runs of a class of characters."""

    wanted: int
    longest: int  # 0 for any length


def assemble(vocab: Definition) -> Assembly | None:
    spec = vocab.file.spec
    parts = flattened(spec.pre_tokenizer)
    if spec.model.kind != "BPE" or all(part.get("type") != "ByteLevel" for part in parts):
        return None
    *earlier, byte_level = parts
    if byte_level.get("type") != "ByteLevel":
        raise lacking("pre-tokenizer, after ByteLevel,", byte_level)
    splits = list(map(split_of, earlier))
    prefixed = byte_level["add_prefix_space"]

    pattern = None
    if byte_level.get("use_regex", True):
        pattern = PATTERNS["gpt2"]
    elif splits and isinstance(splits[-1], Pattern) and not prefixed:
        pattern, splits = splits[-1], splits[:-1]
    pre_splitting = list(map(_step_of, splits))
    if prefixed:
        pre_splitting.append(partial(_native.prepend, " ", True, False))
    model = bpe_model(vocab, byte_level=True)

    def build() -> tuple[_native.Splitter, _native.Model]:
        if pattern is None:
            return _native.JunctionSplitter(None, False), model()
        return _native.PatternSplitter(pattern.native()), model()

    return Assembly(list(map(normalizer_step, flattened(spec.normalizer))), pre_splitting, build)


def split_of(part: Part) -> Pattern | Runs:
    if part.get("type") == "Digits":
        return Runs(NUMERIC, 1 if part["individual_digits"] else 0)
    if part.get("type") == "Split" and (regex := part["pattern"].get("Regex")):
        isolates = part["behavior"] == "Isolated"
        if isolates and regex == DEEPSEEK_CJK:
            return Runs(CJK, 0)
        if isolates and (numbers := NUMBERS.fullmatch(regex)):
            return Runs(NUMBER, digits_of(numbers))
        # Where a pattern matches everything, keeping only its matches is the same as isolating them.
        keeps_matches = part["behavior"] == "Removed" and part["invert"]
        pattern = recognise(regex)
        if pattern and (isolates or (keeps_matches and pattern.family != Family.DEEPSEEK)):
            return pattern
    raise lacking("pre-tokenizer", part)


def _step_of(split: Pattern | Runs) -> MakeStep:
    if isinstance(split, Runs):
        return partial(_native.isolate_runs, split.wanted, split.longest)
    return partial(_native.isolate_words, split.native())

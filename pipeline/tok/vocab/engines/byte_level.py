"""Assembling the core for byte-level BPE: GPT-2, Llama 3, Qwen, O200K, Tekken, DeepSeek and the like.

The last pattern that splits the text is the core's splitter. Any before it are steps that leave seams in the text,
which are places that no word crosses.
"""

from functools import partial

import msgspec

from tok import _native
from tok.vocab.definition import Definition
from tok.vocab.engines.assembly import Assembly, MakeStep, bpe_model, lacking, normalizer_step
from tok.vocab.engines.patterns import (
    DEEPSEEK_CJK,
    NUMBERS,
    PATTERNS,
    Family,
    SplitPattern,
    digits_of,
    recognise,
)
from tok.vocab.files.tokenizer_json import Component, flattened

NUMBER, NUMERIC, CJK = 16, 512, 2048  # as in the core's unicode/classes.h
# This pre-tokenizer changes no character, and only puts a space before a text that has none.
ADDS_SPACE = {"type": "Metaspace", "replacement": " ", "prepend_scheme": "always", "split": False}


class Runs(msgspec.Struct, frozen=True):
    """A way to split text: around each run of characters of one class."""

    wanted: int  # the class: NUMBER, NUMERIC or CJK
    longest: int  # 0 for any length


def assemble(definition: Definition) -> Assembly | None:
    spec = definition.file.spec
    components = flattened(spec.pre_tokenizer)
    if spec.model.kind != "BPE" or all(component.get("type") != "ByteLevel" for component in components):
        return None
    *earlier, byte_level = components
    if byte_level.get("type") != "ByteLevel":
        raise lacking("pre-tokenizer, after ByteLevel,", byte_level)
    adds_space = earlier[:1] == [ADDS_SPACE]
    splits = list(map(split_of, earlier[adds_space:]))
    prefixed = byte_level["add_prefix_space"]

    pattern = None
    if byte_level.get("use_regex", True):
        pattern = PATTERNS["gpt2"]
    elif splits and isinstance(splits[-1], SplitPattern) and not prefixed:
        pattern, splits = splits[-1], splits[:-1]
    add_space: MakeStep = partial(_native.prepend, " ", True, False)
    pre_splitting = [*[add_space] * adds_space, *map(_step_of, splits), *[add_space] * bool(prefixed)]
    model = bpe_model(definition, byte_level=True)

    def build() -> tuple[_native.Splitter, _native.Model]:
        if pattern is None:
            return _native.JunctionSplitter(None, False), model()
        return _native.PatternSplitter(pattern.native()), model()

    return Assembly(list(map(normalizer_step, flattened(spec.normalizer))), pre_splitting, build)


def split_of(component: Component) -> SplitPattern | Runs:
    """Return how one pre-tokenizer splits text, or raise Lacking if the core cannot split so."""
    if component.get("type") == "Digits":
        return Runs(NUMERIC, 1 if component["individual_digits"] else 0)
    if component.get("type") == "Split" and (regex := component["pattern"].get("Regex")):
        isolates = component["behavior"] == "Isolated"
        if isolates and regex == DEEPSEEK_CJK:
            return Runs(CJK, 0)
        if isolates and (numbers := NUMBERS.fullmatch(regex)):
            return Runs(NUMBER, digits_of(numbers))
        # Where a pattern matches everything, keeping only its matches is the same as isolating them.
        keeps_matches = component["behavior"] == "Removed" and component["invert"]
        pattern = recognise(regex)
        if pattern and (isolates or (keeps_matches and pattern.family != Family.DEEPSEEK)):
            return pattern
    raise lacking("pre-tokenizer", component)


def _step_of(split: SplitPattern | Runs) -> MakeStep:
    if isinstance(split, Runs):
        return partial(_native.isolate_runs, split.wanted, split.longest)
    return partial(_native.isolate_words, split.native())

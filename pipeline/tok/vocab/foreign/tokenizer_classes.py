"""Where a tokenizer class of `transformers` 5 splits text otherwise than the model's tokenizer.json.

Such a class takes only the pieces from that file, and splits text in its own way. A table has each class's steps,
and they are compared with the file's. `transformers` takes seconds to import, so only a test holds the table to it.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec

from tok.vocab.engines.patterns import PATTERNS, SplitPattern, recognise
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import Component, flattened, prepend_scheme

# A step is known by the words that tell the user of it.
NFC = "normalizes to NFC"
EACH_DIGIT = "splits off each digit"
BYTES = "reads text as bytes"
PREFIX_SPACE = "puts a space before the text"
MARKS_SPACES = "turns spaces into ▁"
SPLITS_AT_MARKS = "splits before each ▁"
SPLITS_AT_SPACES = "drops the white space around words"
SHORTENS_SPACES = "shortens runs of spaces"
WHOLE_WORDS = "takes a word that is a piece as that piece"
ALWAYS_MARKS_START = "puts ▁ before the text and after each special token, even where a space follows"
MARKS_START = {
    "always": "puts ▁ before the text and after each special token, unless a space follows",
    "first": "puts ▁ before the text alone, unless it begins with a space",
}
GPT2, LLAMA3, QWEN2, QWEN3_5 = (
    f"splits words as {name} does" for name in ("GPT-2", "Llama 3", "Qwen 2", "Qwen 3.5")
)
PATTERN_STEPS: dict[SplitPattern | None, str] = {
    PATTERNS["gpt2"]: GPT2,
    PATTERNS["llama3"]: LLAMA3,
    PATTERNS["qwen"]: QWEN2,
    msgspec.structs.replace(PATTERNS["qwen"], marks=True): QWEN3_5,
}


class TokenizerClass(NamedTuple):
    """What one class does to text, whatever tokenizer.json says."""

    steps: tuple[str, ...]
    padding_side: str = "right"


CLASSES = {
    "GPT2Tokenizer": TokenizerClass((GPT2, BYTES)),
    "CodeGenTokenizer": TokenizerClass((GPT2, BYTES)),
    "RobertaTokenizer": TokenizerClass((GPT2, BYTES)),
    "GPTNeoXTokenizer": TokenizerClass((NFC, GPT2, BYTES)),
    "CohereTokenizer": TokenizerClass((NFC, EACH_DIGIT, GPT2, BYTES), "left"),
    "Qwen2Tokenizer": TokenizerClass((NFC, QWEN2, BYTES)),
    "Qwen3_5Tokenizer": TokenizerClass((NFC, QWEN3_5, BYTES)),
    "LlamaTokenizer": TokenizerClass((MARKS_SPACES,), "left"),
    "GemmaTokenizer": TokenizerClass((MARKS_SPACES,), "left"),
    "T5Tokenizer": TokenizerClass((SPLITS_AT_SPACES, MARKS_SPACES, MARKS_START["always"], SPLITS_AT_MARKS)),
    "XLMRobertaTokenizer": TokenizerClass((SPLITS_AT_SPACES, MARKS_SPACES, SPLITS_AT_MARKS)),
}
# Beside a config.json with one of these as its model_type, `AutoTokenizer` passes over the class and runs the file.
TYPES_THAT_RUN_THE_FILE = (
    *("ernie4_5", "ernie4_5_moe", "flex_olmo", "glm", "glm4", "glm4_moe", "glm4_moe_lite", "gpt_bigcode"),
    *("granite", "granitemoe", "granitemoehybrid", "granitemoeshared", "hyperclovax", "jamba", "llava"),
    *("llava_next", "minicpm3", "minimax_m2", "ministral", "ministral3", "mistral", "mistral3", "mixtral"),
    *("modernbert", "nemotron", "olmo2", "olmo3", "olmo_hybrid", "persimmon", "phi3", "phimoe", "smolvlm"),
    *("stablelm", "umt5"),
)
# The oldest models name no class, and `AutoTokenizer` takes one by their model_type. By that, what the class presumes
# that neither tokenizer.json nor the roles would tell a folder without the model.
PRESUMED_BY_TYPE: dict[str, dict[str, str]] = {
    "gpt2": {"bos_token": "<|endoftext|>", "unk_token": "<|endoftext|>"},
    "roberta": {"unk_token": "<unk>"},
    "bart": {"unk_token": "<unk>"},
}
INPUT_NAMES = "model_input_names"
BERT_INPUTS = ["input_ids", "token_type_ids", "attention_mask"]
# The classes that return token_type_ids unasked, without their "Tokenizer".
CLASSES_WITH_TYPES = (
    *("Bert", "Canine", "ConvBert", "DPRContextEncoder", "DPRQuestionEncoder", "Deberta", "DebertaV2"),
    *("Electra", "FNet", "LayoutLM", "LayoutLMv2", "Lxmert", "MarkupLM", "MobileBert", "SqueezeBert"),
    "Tapas",
)


class Difference(NamedTuple):
    """How the class that a config names departs from the tokenizer.json."""

    name: str
    only_in_file: list[str]
    only_in_class: list[str]

    def in_words(self) -> str:
        sides = {"tokenizer.json": self.only_in_file, self.name: self.only_in_class}
        return "; ".join(f"only {owner} {' and '.join(steps)}" for owner, steps in sides.items() if steps)

    def settings_kept(self) -> dict[str, Any]:
        """Return the class's defaults that a config must state if it no longer names the class."""
        return {
            "padding_side": CLASSES[self.name].padding_side,
            INPUT_NAMES: ["input_ids", "attention_mask"],
        }


def gives_token_types(file: TokenizerFile, settings: Mapping[str, Any]) -> bool:
    """Return whether the config's tokenizer returns token_type_ids. WordPiece without a class is taken for BERT's."""
    if isinstance(settings.get(INPUT_NAMES), list):
        return "token_type_ids" in settings[INPUT_NAMES]
    if name := settings.get("tokenizer_class"):
        return str(name).removesuffix("Fast").removesuffix("Tokenizer") in CLASSES_WITH_TYPES
    return file.spec.model.is_wordpiece


def class_difference(file: TokenizerFile, settings: Mapping[str, Any]) -> Difference | None:
    """Return how the config's class splits otherwise than the file, or None if it does not, or tok cannot tell."""
    name = str(settings.get("tokenizer_class")).removesuffix("Fast")
    if name not in CLASSES or "auto_map" in settings:  # with that key, the model brings code of its own
        return None
    of_file, of_class = _steps_of_file(file), _steps_of_class(name, settings)
    if name == "LlamaTokenizer" and BYTES in of_file:  # `AutoTokenizer` sees this mistake, and runs the file
        return None
    only_in_file = [step for step in of_file if step not in of_class]
    only_in_class = [step for step in of_class if step not in of_file]
    return Difference(name, only_in_file, only_in_class) if only_in_file or only_in_class else None


def _steps_of_class(name: str, settings: Mapping[str, Any]) -> list[str]:
    """Return a class's steps, with those that depend on the config."""
    steps, prefix = list(CLASSES[name].steps), settings.get("add_prefix_space")
    if BYTES in steps and prefix:
        steps.append(PREFIX_SPACE)
    if name == "LlamaTokenizer" and prefix is not False:
        steps.append(MARKS_START["always" if settings.get("legacy") else "first"])
    if name == "XLMRobertaTokenizer" and settings.get("add_prefix_space", True):
        steps.append(MARKS_START["always"])
    return steps


def _steps_of_file(file: TokenizerFile) -> list[str]:
    components = [*flattened(file.spec.normalizer), *flattened(file.spec.pre_tokenizer)]
    steps = [step for component in components for step in _steps_of(component)]
    if file.spec.model.ignore_merges:
        steps.append(WHOLE_WORDS)
    if SPLITS_AT_SPACES in steps:  # the length of a run then changes nothing
        steps = [step for step in steps if step != SHORTENS_SPACES]
    return list(dict.fromkeys(steps))


def _steps_of(component: Component) -> list[str]:
    """Return the steps of one normalizer or pre-tokenizer."""
    match component:
        case {"type": "ByteLevel"}:
            taken = {PREFIX_SPACE: component.get("add_prefix_space"), GPT2: component.get("use_regex", True)}
            return [*(step for step, is_taken in taken.items() if is_taken), BYTES]
        case {"type": "Metaspace"}:
            start = MARKS_START.get(prepend_scheme(component))
            split = SPLITS_AT_MARKS if component.get("split", True) else None
            return [step for step in (MARKS_SPACES, start, split) if step]
        case {"type": "Split", "pattern": {"Regex": str(regex)}}:
            return [PATTERN_STEPS.get(recognise(regex), "splits by a pattern of its own")]
        case {"type": "Split", "pattern": {"String": " "}}:  # Gemma's, which finds no space left
            return []
        case {"type": "Precompiled"}:  # the classes that need one take it from the file
            return []
        case {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}:
            return [MARKS_SPACES]
        case {"type": "Replace", "pattern": {"Regex": " {2,}"}}:
            return [SHORTENS_SPACES]
        case {"type": "Prepend", "prepend": "▁"}:
            return [ALWAYS_MARKS_START]
        case {"type": "Digits", "individual_digits": True}:
            return [EACH_DIGIT]
        case {"type": "WhitespaceSplit"}:
            return [SPLITS_AT_SPACES]
        case {"type": "NFC"}:
            return [NFC]
    return [f"has the step {component.get('type')}"]

"""Every chat template in TRL's package, on every kind of conversation, against `transformers` and TRL's twins.

A twin is TRL's copy of a template with {% generation %} marks. docs/templates.md is held to the results.
"""

import datetime
import re

import pytest

import tok
from helpers.conversations import stored
from helpers.support import ROOT, jsonl, write

pytest.importorskip("trl")
from helpers.stock_templates import (
    CONVERSATIONS,
    FEW_SPECIAL,
    MANY_SPECIAL,
    TEMPLATES,
    tokenizer_for,
    vocab_for,
    ways_to_give,
    whole_writing,
    words_of,
    written,
)

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::tok.TokWarning")]

FAMILIES = {}
for _name in TEMPLATES:
    FAMILIES.setdefault(re.sub(r"(_v\d+)?(_training)?$", "", _name), []).append(_name)
COLUMNS = [
    "system",
    "developer",
    "reasoning",
    "inline reasoning",
    "call",
    "tools",
    "text beside a call",
    "parallel calls",
]
# Where a twin is not the judge: the text at the opening of an answer that its marks and tok's mask may differ on.
TWIN_DIFFERS = {
    # These twins train on a <think> that the generation prompt supplies.
    "nemotron_3": "<think>",
    # Where thinking is off by default, these twins leave a record's reasoning out of the loss.
    "qwen3_5_nothink": "<think>Own_thought.</think>",
    "minicpmv4_7": "Own_thought.</think>",
    # The prompt supplies <think>. GLM's twins train on a </think> in its place, as tok does, and these do not.
    "deepseekv4_1": "</think>",
}


def has_marks(name):
    return bool(re.search(r"{%-?\s*generation", TEMPLATES[name]))


def shard_all(name, special):
    """Return the ids and the mask of each conversation that was not refused, by its kind."""
    # With many special tokens, <think> is one, and `transformers` makes it a token wherever a record spells it.
    vocab = vocab_for(name, special, parse_special=special == MANY_SPECIAL)
    options = {"chat_template": write("t.jinja", TEMPLATES[name]), "on_error": "skip", "force": True}
    options["chat_option"] = {"date": datetime.date.today().isoformat()}
    tok.shard(write("chats.jsonl", jsonl(CONVERSATIONS.values())), vocab, out="shards", chat=True, **options)
    shards, kinds = tok.open("shards"), list(CONVERSATIONS)
    return {kinds[shards.locate(index)[1] - 1]: found for index, found in enumerate(stored())}


def twins_spans(name, record, text):
    """Return the spans that the template's own marks give, or else its twin's, if that writes the same text."""
    judge = name if has_marks(name) else f"{name}_training"
    writings = (written(judge, way, marks=True) for way in ways_to_give(record)) if judge in TEMPLATES else ()
    return next((found[1] for found in writings if found and found[0] == text), None)


def check(name, kind, ids, mask, tokenizer):
    record, where = CONVERSATIONS[kind], f"{name}, {kind}"
    _, theirs = whole_writing(name, record)
    their_ids = tokenizer.encode(theirs).ids
    special = set(tokenizer.get_added_tokens_decoder())
    assert ids[: len(their_ids)] == their_ids, where
    if stop := ids[len(their_ids) :]:
        assert name.startswith("glm") and len(stop) == 1 and stop[0] in special and mask[-1], where

    text = tokenizer.decode(ids, skip_special_tokens=False)
    offsets = tokenizer.encode(text).offsets
    trained = [text[start:end] if bit else " " for (start, end), bit in zip(offsets, mask, strict=True)]
    if not has_marks(name):
        assert words_of("".join(trained)) == {word for word in words_of(record) if word[0] == "O"}, where
        ends = [ids[n] for n, bit in enumerate(mask) if bit and not any(mask[n + 1 : n + 2])]
        goes_on = (name, kind) == ("diffusion_gemma", "text beside a call")  # its turn has no end there
        assert set(ends) <= special or goes_on, where
    if (spans := twins_spans(name, record, text)) is None:
        return 0
    marked = [any(start < b and a < end for a, b in spans) for start, end in offsets]
    differing = [text[slice(*at)] for at, a, b in zip(offsets, mask, marked, strict=True) if a != b]
    allowed = next((text for family, text in TWIN_DIFFERS.items() if name.startswith(family)), "")
    # Many twins take in the line break after the token that stops a turn, which no model has to write.
    rest = "".join("".join(differing).split())
    assert not (rest if has_marks(name) else rest.replace(allowed, "")), where
    return 1


def documented(family):
    rows = [line.split("|")[1:-1] for line in (ROOT / "docs/templates.md").read_text().splitlines()]
    return next(([cell.strip() for cell in row[1:]] for row in rows if row and f"`{family}`" in row[0]), None)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_result_is_right_or_the_template_cannot_write_it(family):
    taken, compared = [], 0
    for name in FAMILIES[family]:
        writable = {kind for kind, record in CONVERSATIONS.items() if whole_writing(name, record)}
        assert {"plain", "multi-turn"} <= writable
        for special in (FEW_SPECIAL, MANY_SPECIAL):
            found = shard_all(name, special)
            assert set(found) == writable, name
            compared += sum(check(name, kind, *found[kind], tokenizer_for(name, special)) for kind in found)
        if not name.endswith("_training"):
            taken.append(writable)
    assert compared or not any(map(has_marks, FAMILIES[family]))
    counts = [sum(kind in kinds for kinds in taken) for kind in COLUMNS]
    cells = ["no" if not count else "yes" if count == len(taken) else "some" for count in counts]
    assert documented(family) == cells, f"{family}: {cells}"

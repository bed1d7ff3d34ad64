"""Chat templates in several manners, tiny vocabularies for them, and an oracle that shares no code with tok.

Each template is written once, with « and » around what the assistant must write. Without those it is a template
that has no marks; with them turned into {% generation %} it is one that has; and the oracle simply prints them.
"""

import functools
import json
import random
import re

import jinja2
import tokenizers
from tokenizers import decoders, models, normalizers, pre_tokenizers, trainers

import tok
from helpers.support import stories, write
from tok.vocab.vocabulary import Vocab

CHATML = """\
{% for m in messages %}<|im_start|>{{ m.role }}{{ '\\n' }}\
{% if m.role == 'assistant' %}«{{ m.content }}<|im_end|>»{% else %}{{ m.content }}<|im_end|>{% endif %}{{ '\\n' }}\
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}{% endif %}"""

# Trims contents, has a header of two special tokens and a blank line, and ends a tool call with another token.
LLAMA = """\
{% macro head(role) %}<|start_header_id|>{{ role }}<|end_header_id|>{{ '\\n\\n' }}{% endmacro %}{{ bos_token }}\
{% if tools %}{{ head('system') }}Tools: {{ tools | tojson }}<|eot_id|>{% endif %}\
{% for m in messages %}{{ head(m.role) }}\
{% if m.role != 'assistant' %}{{ m.content | trim }}<|eot_id|>\
{% elif 'tool_calls' in m %}«{{ m.content | default('') | trim }}{% for call in m.tool_calls %}<|python_tag|>\
{{ call.function.name }}({{ call.function.arguments | tojson }}){% endfor %}<|eom_id|>»\
{% else %}«{{ m.content | trim }}<|eot_id|>»{% endif %}\
{% endfor %}{% if add_generation_prompt %}{{ head('assistant') }}{% endif %}"""

# Rewrites earlier turns: only the answers after the last question keep their reasoning.
QWEN = """\
{% set ns = namespace(asked=0) %}\
{% for m in messages %}{% if m.role == 'user' %}{% set ns.asked = loop.index0 %}{% endif %}{% endfor %}\
{% set quiet = enable_thinking is defined and not enable_thinking %}{% set blank = '<think>\\n\\n</think>\\n\\n' %}\
{% if tools %}<|im_start|>system{{ '\\n' }}{{ tools | map('tojson') | join('\\n') }}<|im_end|>{{ '\\n' }}{% endif %}\
{% for m in messages %}{% set text = m.content | default('') %}\
{% if m.role == 'assistant' %}{% set thought = '' %}\
{% if '</think>' in text %}{% set thought = text.split('</think>')[0].split('<think>')[-1].strip('\\n') %}\
{% set text = text.split('</think>')[-1].lstrip('\\n') %}{% endif %}\
{% set is_recent = loop.index0 > ns.asked %}<|im_start|>assistant{{ '\\n' }}\
{% if is_recent and quiet and not thought %}{{ blank }}{% endif %}«\
{% if is_recent and (thought or not quiet) %}<think>{{ '\\n' ~ thought ~ '\\n' }}</think>{{ '\\n\\n' }}{% endif %}\
{{ text }}{% for call in m.tool_calls | default([]) %}<tool_call>{{ call.function | tojson }}</tool_call>{% endfor %}\
<|im_end|>»{{ '\\n' }}\
{% elif m.role == 'tool' %}<|im_start|>user{{ '\\n' }}<tool_response>{{ text }}</tool_response><|im_end|>{{ '\\n' }}\
{% else %}<|im_start|>{{ m.role ~ '\\n' ~ text }}<|im_end|>{{ '\\n' }}{% endif %}\
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}{% if quiet %}{{ blank }}{% endif %}{% endif %}"""

# Calls the assistant "model", folds the system message into the first question, and insists on turns.
GEMMA = """\
{{ bos_token }}{% set folded = messages[0].role == 'system' %}\
{% for m in (messages[1:] if folded else messages) %}\
{% if (m.role == 'user') != (loop.index0 is even) %}{{ raise_exception('The roles must alternate') }}{% endif %}\
{% if m.role == 'user' %}<start_of_turn>user{{ '\\n' }}{% if folded and loop.first %}{{ messages[0].content ~ '\\n\\n' }}\
{% endif %}{{ m.content | trim }}<end_of_turn>\
{% else %}<start_of_turn>model{{ '\\n' }}«{{ m.content | trim }}<end_of_turn>»{% endif %}{{ '\\n' }}\
{% endfor %}{% if add_generation_prompt %}<start_of_turn>model{{ '\\n' }}{% endif %}"""

# Has no header and no generation prompt, its [INST] is plain text, and the system message moves to the last question.
MISTRAL = """\
{{ bos_token }}{% set turns = messages | rejectattr('role', 'equalto', 'system') | list %}\
{% for m in turns %}{% if m.role == 'user' %}{{ ' [INST] ' }}\
{% if messages[0].role == 'system' and loop.revindex <= 2 %}{{ messages[0].content ~ '\\n\\n' }}{% endif %}\
{{ m.content }} [/INST]{% else %}«{{ ' ' ~ m.content | trim ~ eos_token }}»{% endif %}{% endfor %}"""

MANNERS = {"chatml": CHATML, "llama": LLAMA, "qwen": QWEN, "gemma": GEMMA, "mistral": MISTRAL}
SPECIAL = [
    *("<s>", "</s>", "<unk>", "<|im_start|>", "<|im_end|>", "<start_of_turn>", "<end_of_turn>"),
    *("<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>", "<|eom_id|>", "<|python_tag|>"),
]
WORDS = [
    "the",
    "cat",
    "assistant",
    "user",
    "model",
    "é",
    "e\u0301",
    "猫",
    "🙂",
    "42",
    "\n",
    "\n\n",
    "  ",
    "<",
    "[",
    "[/INST]",
]


def unmarked(template):
    return template.replace("«", "").replace("»", "")


def marked(template):
    return template.replace("«", "{% generation %}").replace("»", "{% endgeneration %}")


@functools.cache
def tokenizer_json(family):
    """The family "bytes" is in the manner of GPT-2 with NFC, and "spaces" in that of SentencePiece, with unknown letters.

    "other" is one that the core leaves to `tokenizers`. In "stripping", special tokens swallow the space after them.
    """
    tokenizer = tokenizers.Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
    alphabet = []
    if family != "spaces":
        tokenizer.normalizer = normalizers.NFC() if family == "bytes" else normalizers.NFKD()
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder, alphabet = decoders.ByteLevel(), pre_tokenizers.ByteLevel.alphabet()
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
        tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
    trainer = trainers.BpeTrainer(
        vocab_size=500, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    texts = [*stories(30), *["assistant\n\n\n", "model\n\n", " [/INST] the", "<|_>{}"] * 30]
    tokenizer.train_from_iterator(texts, trainer)
    if family == "stripping":
        tokenizer.add_special_tokens(
            [tokenizers.AddedToken(piece, rstrip=True, special=True) for piece in SPECIAL[3:]]
        )
    tokenizer.add_tokens(["<think>", "</think>"])
    return tokenizer.to_str().encode()


@functools.cache
def chat_vocab(family="bytes", eos="</s>", parse_special=False):
    return Vocab(tokenizer_json(family), {"bos": "<s>", "eos": eos, "unk": "<unk>"}, parse_special)


def user(content, **more):
    return {"role": "user", "content": content, **more}


def assistant(content, **more):
    return {"role": "assistant", "content": content, **more}


def random_conversations(count, seed=0, reasoning=False):
    """Their words repeat between the speakers, and spell the templates' headers."""
    generator = random.Random(seed)

    def words():
        return "".join(
            generator.choice(WORDS) + generator.choice(["", " "]) for _ in range(generator.randint(0, 6))
        )

    conversations = []
    for _ in range(count):
        messages = [{"role": "system", "content": words()}] if generator.random() < 0.3 else []
        for _ in range(generator.randint(1, 3)):
            question = words()
            answer = question if generator.random() < 0.2 else words()
            if reasoning and generator.random() < 0.5:
                answer = f"<think>\nthe {words()}\n</think>\n\n{answer}"
            messages += [user(question), assistant(answer)]
        conversations.append(messages)
    return conversations


@functools.cache
def _compiled(template):
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
    return environment.from_string(template)


def expected(template, messages, family="bytes", answers=None, **variables):
    """The ids, and the mask of the tokens that overlap those answers, by the offsets of `tokenizers`."""
    printed = _compiled(template).render(messages=messages, bos_token="<s>", eos_token="</s>", **variables)
    spans = [(m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in enumerate(re.finditer("«[^»]*»", printed))]
    spans = spans if answers is None else [spans[n] for n in answers]
    encoding = _tokenizer(family).encode(unmarked(printed), add_special_tokens=False)
    return encoding.ids, [any(start < b and end > a for a, b in spans) for start, end in encoding.offsets]


@functools.cache
def _tokenizer(family):
    return tokenizers.Tokenizer.from_str(tokenizer_json(family).decode())


def shard_chats(records, template=CHATML, vocab=None, out="shards", **options):
    """`records` is a file, or a list of records or of lists of messages. The template loses its « and »."""
    if isinstance(records, list):
        lines = (json.dumps({"messages": r} if isinstance(r, list) else r) + "\n" for r in records)
        records = write("chats.jsonl", "".join(lines))
    file = write("template.jinja", unmarked(template))
    options = {"force": True, "workers": 1} | options
    return tok.shard(records, vocab or chat_vocab(), out=out, chat=True, chat_template=file, **options)


def stored(folder="shards", field=None):
    shards = tok.open(folder, field)
    return [(shards[n].tolist(), shards.mask(n).tolist()) for n in range(len(shards))]


def trained_texts(folder="shards", field=None):
    """For each conversation, the text of each span that is trained on."""
    vocab, texts = tok.open(folder, field).vocab, []
    for ids, mask in stored(folder, field):
        runs = re.finditer("1+", "".join(str(int(bit)) for bit in mask))
        texts.append([vocab.decode(ids[run.start() : run.end()]) for run in runs])
    return texts

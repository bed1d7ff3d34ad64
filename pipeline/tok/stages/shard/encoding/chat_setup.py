"""Setting up `tok shard --chat`, before any job runs.

The options, the vocabulary and the first records go in, and a `ConversationEncoder` comes out. The layout, the
template and the date are settled here once and told to the user, so that all jobs agree on them.
"""

import datetime
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from tok.base.errors import require
from tok.base.options import as_names
from tok.base.progress import Reporter
from tok.chat.rendering.blocks import Chat, usual_habits
from tok.chat.templates.limits import probe_within_limits
from tok.chat.templates.template import DEFAULT, ChatTemplate
from tok.corpus.fields import folded
from tok.corpus.selection.splits import Corpus
from tok.stages.driver.drive import Run
from tok.stages.driver.origin import manifest_of
from tok.stages.driver.recipes import as_stored
from tok.stages.shard.encoding.conversations import ConversationEncoder
from tok.stages.shard.encoding.layout_choice import find_selection
from tok.stages.shard.encoding.template_choice import (
    PLAIN,
    PLAIN_WITH_START,
    find_template,
    keeping_template,
    parse_option,
)
from tok.stages.shard.options import ShardOptions
from tok.storage.folders.folder import Folder
from tok.storage.folders.notes import read_note
from tok.tokens.shards.manifest import ShardsManifest
from tok.vocab.vocabulary import Vocab

DATE_NOTE = "date.json"
today = datetime.date.today


def set_up_conversations(
    options: ShardOptions, vocabs: list[Vocab], corpus: Corpus, folder: Folder, run: Run
) -> tuple[ConversationEncoder, Corpus]:
    """Return the encoder, and the corpus to read from now on. A template's date is noted in the folder."""
    (vocab,), reporter = vocabs, run.reporter
    template = _with_date(_choose_template(vocab, options, reporter), folder, run)
    if options.chat_template is not None:
        vocab = keeping_template(vocab, template)
    corpus = replace(corpus, reading=msgspec.structs.replace(corpus.reading, whole_records=True))
    selection, layout, corpus = find_selection(corpus, options, reporter)
    start_id, source = None, template.sources[DEFAULT]
    if source in (PLAIN, PLAIN_WITH_START):
        selection = replace(selection, plain_end=vocab.roles.get("eos", ""))
    if source == PLAIN_WITH_START:
        # It is added as an id, since SentencePiece begins a text otherwise than what follows a special token.
        start_id, template = vocab.bos_id, replace(template, variables=template.variables | {"bos_token": ""})
    chat = Chat(template, selection)
    if selection.plain_end is None:
        _warn_of_end_token(chat, vocab, reporter)
    if template.date and read_note(folder.path, DATE_NOTE, str) != template.date:
        folder.claim(ShardsManifest, run.force)
        folder.write_note(DATE_NOTE, template.date)
    also_read = frozenset(map(folded, corpus.reading.kept_or_tested))
    vocabs = [vocab] * len(chat.fields)
    return ConversationEncoder(chat.fields, vocabs, chat, also_read, layout, start_id), corpus


def _choose_template(vocab: Vocab, asked: ShardOptions, reporter: Reporter) -> ChatTemplate:
    """Return the template, and warn of variables that it is given in vain or asks for in vain."""
    option = asked.chat_option
    options = dict(option) if isinstance(option, Mapping) else dict(map(parse_option, as_names(option)))
    template = find_template(vocab, asked.chat_template, as_stored(options))
    for name in options:
        if name != "date" and not template.reads(name):
            reporter.warn(f"--chat-option {name} does nothing: the chat template has no such variable")
    for role in ("bos", "eos"):
        if template.reads(f"{role}_token") and f"{role}_token" not in template.variables:
            reporter.warn(
                f"the chat template asks for {role}_token, and the vocabulary names none; --{role} TOKEN does"
            )
    return template


def _with_date(template: ChatTemplate, folder: Folder, run: Run) -> ChatTemplate:
    """Return the template with its date: the one that was given, or that the folder was begun with, or today's."""
    if not template.reads("strftime_now"):
        return replace(template, date=None)
    if template.date is not None:
        return template
    require(
        run.scheduler.part is None,
        "the chat template prints today's date, and the parts of a run must agree on it",
        f"Give every part --chat-option date={today()}.",
    )
    old = manifest_of(folder.path, ShardsManifest)
    date = old.recipe.get("chat", {}).get("date") if old else None
    date = date or read_note(folder.path, DATE_NOTE, str) or today().isoformat()
    run.reporter.note(
        f"The chat template prints the date, as {date}; --chat-option date=YYYY-MM-DD sets another."
    )
    return replace(template, date=date)


def _warn_of_end_token(chat: Chat, vocab: Vocab, reporter: Reporter) -> None:
    """Warn if the token that ends the assistant's turn is not the one at which generation stops."""
    habits = probe_within_limits(chat.template.shown, usual_habits, chat)
    eos = vocab.roles.get("eos")
    if not habits.header and not habits.closings:
        return  # the template refused the made-up conversation
    if not habits.end_tokens:
        reporter.warn(
            "no special token ends the assistant's turn in this chat template, so a model will not learn to stop"
        )
    elif eos not in habits.end_tokens:
        other = f"the vocabulary's end token is {eos}" if eos else "the vocabulary has no end token"
        reporter.warn(
            f"the assistant's turn ends with {habits.end_tokens[-1]}, but {other}; "
            f"when you generate, stop at {habits.end_tokens[-1]}"
        )

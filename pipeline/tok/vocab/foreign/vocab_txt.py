"""Reading a vocab.txt, which has a piece on each line, as a tokenizer.json of BERT's WordPiece.

The file does not say how text is normalized. Flags decide that first, then side files, and then the pieces
themselves.
"""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tok.base.errors import TokError
from tok.base.progress import Reporter
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import NormalizerSettings, lookup_json, wordpiece_json
from tok.vocab.options import VocabOptions
from tok.vocab.roles import from_config, given_roles, well_known, with_given

BRACKETED = re.compile(r"\[.+\]|<.+>")
# The tokenizers of `transformers` that are BERT's under another name.
BERT_CLASS = (
    r"(Bert|ConvBert|DistilBert|DPR\w*|Electra|Funnel|LayoutLM(v2)?|Lxmert|MobileBert|MPNet|Realm|RetriBert|Splinter"
    r"|SqueezeBert|PreTrained)Tokenizer(Fast|Legacy)?|TokenizersBackend"
)


def read_vocab_txt(
    path: Path, settings: Mapping[str, Any], options: VocabOptions, reporter: Reporter
) -> tuple[TokenizerFile, dict[str, str]]:
    """Return the tokenizer.json that a vocab.txt stands for, and its special tokens by role."""
    pretokenized = options.pretokenized
    kind = settings.get("tokenizer_class")
    if kind and not pretokenized and not re.fullmatch(BERT_CLASS, str(kind)):
        raise TokError(
            f"{path} belongs to {kind}, which does not split text as BERT does",
            "Split the text with that tokenizer, put spaces between the pieces, and use --pretokenized.",
        )
    ids = _read_lines(path, pretokenized)
    roles = with_given(well_known(ids) | from_config(settings, ids), given_roles(options), ids, str(path))
    if "unk" not in roles:
        raise TokError(
            f"{path} has no line that is an unknown token, such as [UNK] or <unk>",
            "A vocab.txt holds one piece on each line and nothing else. Name its unknown token with --unk.",
        )
    named = ", ".join(f"{role} {piece}" for role, piece in roles.items())
    if pretokenized:
        reporter.note(f"Vocabulary: {path}; {named}")
        source = lookup_json(ids, roles.values(), roles)
    else:
        normalizer = _infer_normalizer(list(ids), settings, options)
        reporter.note(f"Vocabulary: {path}, taken as {normalizer}; {named}")
        source = wordpiece_json(ids, roles.values(), roles, normalizer)
    return TokenizerFile(source, str(path)), roles


def _read_lines(path: Path, pretokenized: bool) -> dict[str, int]:
    ids = {}
    for index, line in enumerate(path.read_bytes().splitlines()):
        try:
            piece = line.decode("utf-8" if index else "utf-8-sig")
        except UnicodeDecodeError:
            raise TokError(
                f"{path}:{index + 1}: the text is not valid UTF-8", "Save the file as UTF-8."
            ) from None
        piece = piece.strip() if pretokenized else piece.rstrip()
        if piece:
            ids[piece] = index
    return ids


def _infer_normalizer(
    pieces: list[str], settings: Mapping[str, Any], options: VocabOptions
) -> NormalizerSettings:
    """Return the normalizer that the flags or the settings name, or else the one that the pieces suggest.

    A vocabulary learned from lower-cased or stripped text has next to no pieces that those steps would change.
    """
    pieces = [piece for piece in pieces if not BRACKETED.fullmatch(piece)]
    few = len(pieces) // 500
    cased, strip = options.cased, options.strip_accents
    if cased is None:
        with_capitals = sum(piece != piece.lower() for piece in pieces)
        cased = not settings.get("do_lower_case", with_capitals <= few)
    if strip is None:
        strip = settings.get("strip_accents")
    if strip is None:
        strip = not cased and sum(not unicodedata.is_normalized("NFD", piece) for piece in pieces) <= few
    splits_chinese = settings.get("tokenize_chinese_chars") is not False
    return NormalizerSettings(not cased, strip, handle_chinese_chars=splits_chinese)

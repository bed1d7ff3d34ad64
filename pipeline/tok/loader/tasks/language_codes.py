"""Puts a language's code into the frame of a multilingual vocabulary, such as mBART's or NLLB's.

Such a tokenizer.json holds the code of whichever language was set when it was saved, so that code is never used. The
tokenizer's class decides where the code goes, and tests/integration/test_encoder_decoders.py holds this file to that.
"""

import difflib
import re
from dataclasses import replace

from tok.base.errors import TokError, UsageError, require
from tok.corpus.fields import listed
from tok.vocab.files.side_files import settings_of
from tok.vocab.folder import GENERIC_CLASS
from tok.vocab.foreign.amending import GENERIC_CLASSES
from tok.vocab.frames import TextFrame
from tok.vocab.roles import well_known
from tok.vocab.vocabulary import Vocab, definition_of

# As in mBART's en_XX, NLLB's eng_Latn and M2M100's __en__.
CODE = re.compile(r"[a-z]{2}_[A-Z]{2}|[a-z]{3}_[A-Z][a-z]{3}|__[a-z]{2}__")
# For each class, whether the code stands before the text. Otherwise it follows the end token.
CODE_COMES_FIRST = {"MBartTokenizer": False, "MBart50Tokenizer": True, "NllbTokenizer": True}


def with_language(frame: TextFrame, vocab: Vocab, option: str, code: str | None) -> TextFrame:
    """Return the vocabulary's frame with this code in it, if it takes one. Errors call the code `option`."""
    definition = definition_of(vocab)
    settings = settings_of(definition.side_files, definition.shown)
    known = {piece: token.id for piece, token in definition.file.added.items() if CODE.fullmatch(piece)}
    if not known and "src_lang" not in settings:
        require(
            code is None,
            f"{option} is {code!r}, and {definition.shown} has no language codes",
            "Leave it out.",
        )
        return frame

    name = str(settings.get("tokenizer_class", GENERIC_CLASS))
    comes_first = CODE_COMES_FIRST.get(name.removesuffix("Fast"))
    first, last = frame.ends
    if name in GENERIC_CLASSES and {first, last} & set(known.values()):  # those run the file as it is
        comes_first = first in known.values()
    elif name.startswith("Nllb") and settings.get("legacy_behaviour"):
        comes_first = False
    ends = [token for token in frame.tokens if token not in (*known.values(), vocab.unk_id)]
    if comes_first is None or len(ends) != 1:
        raise TokError(
            f"{definition.shown} has language codes, and tok does not know where its {name} puts them",
            f"Shard with the folder that one of these classes saved: {', '.join(CODE_COMES_FIRST)}.",
        )
    language = _id_of(code, vocab, option, list(known))
    order = (language, None, *ends) if comes_first else (None, *ends, language)
    return replace(frame, items=tuple((token, 0) for token in order))


def _id_of(code: str | None, vocab: Vocab, option: str, known: list[str]) -> int:
    """Return the id of a code. It may be any token that was added for a new language, however that is spelled."""
    definition = definition_of(vocab)
    added = definition.file.added
    if code is None:
        raise UsageError(
            f"{definition.shown} marks each text with its language, and the task has no {option}",
            f"Use tok.Translation, with source_lang= and target_lang=. The codes are {listed(known)}.",
        )
    if code in added and code not in well_known(added).values():
        return added[code].id
    language = re.split("[-_]", code.strip("_").casefold())[0]
    nearest = [one for one in known if one.strip("_").startswith(language[:3])]
    nearest = list(dict.fromkeys([*nearest, *difflib.get_close_matches(code, known)]))
    advice = f"The nearest are {listed(nearest)}." if nearest else f"Its codes are {listed(known)}."
    if len(language) == 2 and "spa_Latn" in known:  # the nearest to "es" is Estonian's
        advice += " They begin with a language's three letters in ISO 639-3, such as 'spa' for Spanish."
    raise UsageError(f"{option} is {code!r}, and {definition.shown} has no such language code", advice)

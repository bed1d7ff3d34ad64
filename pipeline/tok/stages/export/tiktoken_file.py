"""`tok export --to tiktoken`: a vocabulary as a file of ranks, with a line for each piece in base64 and its id.

tiktoken has no list of merges. It joins any two neighbours that spell a piece, the lowest rank first, and takes a word
that is a piece whole. Under that rule each piece arises from one pair alone. So the ids stay the same if the file's
merges hold those pairs, in the order of their pieces' ids.
"""

import base64
import itertools
from pathlib import Path
from typing import Any

from tok import _native
from tok.base.account import Account
from tok.base.errors import TokError, require
from tok.base.sizes import some_of
from tok.stages.export.request import ExportRequest
from tok.storage.places import Place, as_place
from tok.storage.store import DATA_NAME, MANIFEST
from tok.vocab.engines.assembly import Lacking
from tok.vocab.engines.byte_level import split_of
from tok.vocab.engines.decoding import BYTE_OF, bytes_spelled_by, is_byte_level
from tok.vocab.engines.patterns import PATTERNS, Family, SplitPattern
from tok.vocab.files.side_files import MAIN_FILES, MERGES, MODEL_CONFIG, SIDE_FILES
from tok.vocab.files.tokenizer_file import TokenizerFile
from tok.vocab.files.tokenizer_json import flattened
from tok.vocab.finding import load_vocab
from tok.vocab.options import USUAL_VOCAB
from tok.vocab.vocabulary import definition_of

SUFFIX = ".tiktoken"


class _Differs(Exception):
    """An error whose text says why tiktoken would give other ids."""


def export_ranks(request: ExportRequest) -> dict[str, Any]:
    """Write the file of ranks, and return the rest of what `tiktoken.Encoding` takes, which the file cannot hold."""
    require(
        not request.options.eos,
        "--eos has no meaning for --to tiktoken, which writes no documents",
        "Leave it out.",
    )
    path, reporter = request.prefix(), request.reporter
    definition = definition_of(load_vocab(request.options.source or USUAL_VOCAB, field=request.options.field))
    file = definition.file
    try:
        _check_model(file)
        pattern, special_tokens, ranks = _pattern(file), _special_tokens(file), _ranks(file)
    except _Differs as reason:
        raise TokError(
            f"{file.shown} cannot be written for tiktoken: {reason}",
            "Use its tokenizer.json, or learn one with `tok vocab --model bpe`.",
        ) from None
    files = request.files(path if path.suffix else path.with_suffix(SUFFIX), "", _files_of(definition.origin))
    if plain := [token.content for token in file.added.values() if not token.special]:
        reporter.warn(
            f"this vocabulary finds {some_of(plain, 3)} in any text; tiktoken does only if allowed_special has them"
        )
    with files:
        with files.create("") as out:
            for piece, rank in ranks.items():
                out.write(b"%s %d\n" % (base64.b64encode(piece), rank))
        unranked = sum(not _is_ordinary(piece, file) for piece in file.pieces)
        account = Account.of(len(file.pieces), len(ranks), {"unranked": unranked})
        written = request.commit(files, account)
    return {
        "files": written,
        "account": account.as_dict(),
        "ranks": len(ranks),
        "vocab_size": file.size,
        "pat_str": pattern.regex,
        "special_tokens": special_tokens,
    }


def _files_of(origin: str) -> list[Place]:
    """Return the local files that a vocabulary may have been read from."""
    place = as_place(origin)
    if not isinstance(place, Path):
        return []
    folder = place if place.is_dir() else place.parent
    usual = [folder / name for name in (MANIFEST, *MAIN_FILES, MERGES, MODEL_CONFIG, *SIDE_FILES)]
    return [place, *usual, *(path for path in folder.glob("*.json") if DATA_NAME.fullmatch(path.name))]


def _check_model(file: TokenizerFile) -> None:
    model = file.spec.model
    if model.kind != "BPE":
        raise _Differs(f"it is {model.kind}, and tiktoken runs only byte-level BPE")
    if not is_byte_level(file) or model.continuing_subword_prefix or model.end_of_word_suffix:
        raise _Differs("its pieces are not plain bytes, and tiktoken runs only byte-level BPE")
    if normalizers := flattened(file.spec.normalizer):
        raise _Differs(f"it normalizes text ({normalizers[0].get('type')}), and tiktoken does not")
    if missing := sum(not _is_ordinary(letter, file) for letter in BYTE_OF):
        raise _Differs(f"it has no piece for {missing} of the 256 bytes, and tiktoken needs all")


def _is_ordinary(piece: str, file: TokenizerFile) -> bool:
    """Return whether the model could give this piece for some text."""
    special = piece in file.added and file.added[piece].special
    return not special and file.model_pieces.find(piece) is not None and bool(bytes_spelled_by(piece))


def _pattern(file: TokenizerFile) -> SplitPattern:
    """Return the one pattern by which the file splits text."""
    splits: list[object] = []
    for component in flattened(file.spec.pre_tokenizer):
        if component.get("type") != "ByteLevel":
            try:
                splits.append(split_of(component))
            except Lacking as unknown:
                raise _Differs(f"tok cannot tell that tiktoken splits text like {unknown}") from None
        elif component["add_prefix_space"]:
            raise _Differs("it puts a space before each text, and tiktoken does not")
        elif component.get("use_regex", True):
            splits.append(PATTERNS["gpt2"])
    match splits:  # DeepSeek's pattern does not match all text
        case [SplitPattern() as pattern] if pattern.family != Family.DEEPSEEK:
            return pattern
    raise _Differs("it does not split text by one pattern alone, as tiktoken does")


def _special_tokens(file: TokenizerFile) -> dict[str, int]:
    """Return the ids of all added tokens.

    Those that are not special can only become special ones, which tiktoken matches exactly and in any order.
    """
    plain = [token for token in file.added.values() if not token.special]
    for token in plain:
        if token.lstrip or token.rstrip or token.single_word:
            raise _Differs(f"its added token {token.content!r} depends on what stands beside it")
    for shorter, longer in itertools.pairwise(sorted(token.content for token in plain)):
        if longer.startswith(shorter):
            raise _Differs(f"its added token {longer!r} begins with another, and tiktoken may take either")
    return {content: token.id for content, token in file.added.items()}


def _ranks(file: TokenizerFile) -> dict[bytes, int]:
    """Return each ordinary piece's id, in order, if the merges make it from the pair that tiktoken would join."""
    pieces = [piece for piece in file.pieces if _is_ordinary(piece, file)]
    spelled = list(map(bytes_spelled_by, pieces))
    place_of = {pair: place for place, pair in enumerate(file.spec.model.pairs())}
    last_place = -1
    for piece, data, cut in zip(pieces, spelled, _native.first_parts(spelled).tolist(), strict=True):
        shown = data.decode(errors="backslashreplace")
        if cut:
            place = place_of.get((piece[:cut], piece[cut:]), -1)
            if place <= last_place:
                raise _Differs(f"its merges do not follow the order of its ids, as at the piece {shown!r}")
            last_place = place
        elif len(data) > 1 and not file.spec.model.ignore_merges:
            raise _Differs(f"no merge reaches its piece {shown!r}, which tiktoken would use")
    return dict(zip(spelled, map(file.id_of, pieces), strict=True))

"""`tok export --to tiktoken`: a vocabulary as a file of ranks, with a line for each piece in base64 and its id."""

import base64
from pathlib import Path
from typing import Any

from tok.base.errors import require
from tok.base.sizes import some_of
from tok.stages.export.ranks import ranked
from tok.stages.export.request import ExportRequest
from tok.storage.places import Place, as_place
from tok.storage.store import DATA_NAME, MANIFEST
from tok.vocab.files.side_files import MAIN_FILES, SIDE_FILES
from tok.vocab.finding import load_vocab
from tok.vocab.foreign.locating import MERGES, MODEL_CONFIG
from tok.vocab.options import USUAL_VOCAB
from tok.vocab.vocabulary import definition_of

SUFFIX = ".tiktoken"


def export_ranks(request: ExportRequest) -> dict[str, Any]:
    """Write the file of ranks, and return the rest of what `tiktoken.Encoding` takes, which the file cannot hold."""
    require(
        not request.options.eos,
        "--eos has no meaning for --to tiktoken, which writes no documents",
        "Leave it out.",
    )
    path, reporter = request.prefix(), request.reporter
    definition = definition_of(load_vocab(request.options.source or USUAL_VOCAB, field=request.options.field))
    file, vocab = definition.file, ranked(definition.file)
    files = request.files(path if path.suffix else path.with_suffix(SUFFIX), "", _files_of(definition.origin))
    if plain := [token.content for token in file.added.values() if not token.special]:
        reporter.warn(
            f"this vocabulary finds {some_of(plain, 3)} in any text; tiktoken does only if allowed_special has them"
        )
    with files:
        with files.create("") as ranks:
            for piece, rank in vocab.ranks.items():
                ranks.write(b"%s %d\n" % (base64.b64encode(piece), rank))
        written = request.commit(files)
    return {
        "files": written,
        "ranks": len(vocab.ranks),
        "vocab_size": file.size,
        "pat_str": vocab.pattern,
        "special_tokens": vocab.special_tokens,
    }


def _files_of(origin: str) -> list[Place]:
    """Return the local files that a vocabulary may have been read from."""
    place = as_place(origin)
    if not isinstance(place, Path):
        return []
    folder = place if place.is_dir() else place.parent
    usual = [folder / name for name in (MANIFEST, *MAIN_FILES, MERGES, MODEL_CONFIG, *SIDE_FILES)]
    return [place, *usual, *(path for path in folder.glob("*.json") if DATA_NAME.fullmatch(path.name))]

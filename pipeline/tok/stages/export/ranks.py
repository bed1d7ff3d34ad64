"""`tok export --to tiktoken`: a vocabulary as a file of ranks, with a line for each piece in base64 and its id."""

import base64
from typing import Any

from tok.base.errors import require
from tok.base.sizes import some_of
from tok.stages.export.request import Request
from tok.storage.file_set import FileSet
from tok.vocab.finding import load_vocab
from tok.vocab.ranks import ranked
from tok.vocab.vocabulary import definition_of

SUFFIX = ".tiktoken"


def export_ranks(request: Request) -> dict[str, Any]:
    """The file holds only the ranks. The result has the rest of what `tiktoken.Encoding` takes."""
    require(
        not request.eos, "--eos has no meaning for --to tiktoken, which writes no documents", "Leave it out."
    )
    path, reporter = request.prefix(), request.reporter
    files = FileSet(path if path.suffix else path.with_suffix(SUFFIX), "")
    file = definition_of(load_vocab(request.source or "tok-out/vocab", field=request.field)).file
    vocab = ranked(file)
    request.refuse_to_replace(files)
    if plain := [token.content for token in file.added.values() if not token.special]:
        reporter.warn(
            f"this vocabulary finds {some_of(plain, 3)} in any text; tiktoken does only if allowed_special has them"
        )
    with files:
        with files.create("") as ranks:
            ranks.writelines(
                b"%s %d\n" % (base64.b64encode(piece), rank) for piece, rank in vocab.ranks.items()
            )
        reporter.before_commit()
        written = files.commit()
    return {
        "files": list(map(str, written)),
        "ranks": len(vocab.ranks),
        "vocab_size": file.size,
        "pat_str": vocab.pattern,
        "special_tokens": vocab.special_tokens,
    }

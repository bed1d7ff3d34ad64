"""What differs between the rows that a folder holds and those that `tok pack` is asked for."""

import shlex

from tok.base.errors import TokError
from tok.stages.pack.framing import frame_pieces, spell_frame
from tok.storage.folders.folder import Folder
from tok.tokens.packed.manifest import PackedManifest

FLAGS = {
    "seq_len": "--seq-len",
    "strategy": "--strategy",
    "file_bytes": "--file-size",
    "seed": "--seed",
    "overflow": "--overflow",
}
EARLIER_DEFAULT = (
    " (by default, tok 0.1 framed every segment and added any start token;"
    " tok now frames as the model's own tokenizer does)"
)


def refusal_of(folder: Folder, old: PackedManifest, new: PackedManifest) -> TokError | None:
    """None if both give the same rows."""
    if old.fields != new.fields:
        return folder.refusal("it was packed with another field")
    if old.sources != new.sources:
        return folder.refusal("it was packed with other shards")
    differences, old_flags = [], []
    for name, flag in FLAGS.items():
        before, now = getattr(old.recipe, name), getattr(new.recipe, name)
        if before != now:
            differences.append(f"{flag} {before}, not {now}")
            old_flags += [flag, str(before)]
    if flags := _frame_flags(old, new):
        why = EARLIER_DEFAULT if _follows_earlier_default(old, new) else ""
        differences.append(f"the frame `{_spelled(old)}`, not `{_spelled(new)}`{why}")
        old_flags += flags
    if differences:
        return folder.refusal(f"it was packed with {' and '.join(differences)}", keep=shlex.join(old_flags))
    if _other_roles(old) != _other_roles(new):
        return folder.refusal("it was packed with other special tokens")
    return None


def _frame_flags(old: PackedManifest, new: PackedManifest) -> list[str]:
    """Those that give the old frame."""
    flags = [] if old.recipe.frame == new.recipe.frame else ["--frame", old.recipe.frame]
    if old.recipe.frame == "none":
        return flags
    before, now = frame_pieces(old.recipe, old.vocab), frame_pieces(new.recipe, new.vocab)
    for role, old_piece, new_piece in zip(("bos", "eos"), before, now, strict=True):
        if old_piece != new_piece:
            flags += [f"--no-{role}"] if old_piece is None else [f"--{role}", old_piece]
    return flags


def _follows_earlier_default(old: PackedManifest, new: PackedManifest) -> bool:
    if old.recipe.frame_of(old.vocab).start is None or new.recipe.frame != "document":
        return False
    return old.recipe.frame == "segment" or new.recipe.no_bos


def _spelled(manifest: PackedManifest) -> str:
    start, end = frame_pieces(manifest.recipe, manifest.vocab)
    return spell_frame(start, manifest.recipe.frame, end)


def _other_roles(manifest: PackedManifest) -> dict[str, int]:
    """The start token matters only as a part of the frame."""
    return {role: token for role, token in manifest.vocab.ids.items() if role != "bos"}

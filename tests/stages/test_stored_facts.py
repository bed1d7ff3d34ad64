"""Packing, exports and the tasks follow a manifest's `framed` and `may_cut`, and not whether it has a mask.

No stage writes these mixtures yet, so each test edits the manifest of a folder that one did write.
"""

import json
import shutil
from pathlib import Path

import msgspec
import numpy as np
import pyarrow.parquet
import pytest

import tok
from helpers.conversations import chat_vocab, random_conversations, shard_chats, stored
from helpers.support import run, stories
from tok.base.progress import Reporter
from tok.reports.verification import verify
from tok.storage.folders.manifest import encode_manifest, read_manifest
from tok.tokens.packed.reader import Packed
from tok.tokens.shards.manifest import ShardsManifest

BOS, EOS = chat_vocab().bos_id, chat_vocab().eos_id
ROW = 24


def shards_with(*, mask, framed, may_cut, out="shards"):
    """Make a folder that states those facts, and return each document's ids and mask."""
    if mask:
        shard_chats(random_conversations(40), out=out)
    else:
        tok.shard(
            [story[: 9 * number + 9] for number, story in enumerate(stories(20))], chat_vocab(), out=out
        )
    manifest, _ = read_manifest(Path(out), ShardsManifest)
    manifest.framed, manifest.may_cut = framed, may_cut
    manifest.vocabs = [
        msgspec.structs.replace(manifest.vocabs[0], own_start=True)
    ]  # for a frame of two tokens
    Path(out, "manifest.json").unlink()
    Path(out, "manifest.json").write_bytes(encode_manifest(manifest))
    shutil.rmtree(Path(out, ".tok"))  # with the seal, which would show the edit
    documents = stored(out)
    assert min(len(ids) for ids, _ in documents) < ROW - 2 < ROW < max(len(ids) for ids, _ in documents)
    return documents


def packed_segments():
    """Return the segments of each document, as pairs of a token and whether it is trained on, in any order."""
    assert not verify(Path("packed"), 1, Reporter())["damaged"]
    packed, found = Packed("packed"), {}
    for row in map(packed.row, range(len(packed))):
        mask = np.ones(len(row.tokens), bool) if row.mask is None else row.mask
        pairs = list(zip(row.tokens.tolist(), mask.tolist(), strict=True))
        for document, end, length in zip(row.documents, np.cumsum(row.lengths), row.lengths, strict=True):
            found.setdefault(int(document), []).append(pairs[end - length : end])
    return {document: sorted(segments) for document, segments in found.items()}


def as_segments(ids, mask, framed_by_packing=False):
    pairs = list(zip(ids, mask, strict=True))
    if framed_by_packing:
        pairs = [(BOS, True), *pairs, (EOS, True)]
    return sorted(pairs[start : start + ROW] for start in range(0, len(pairs), ROW))


@pytest.mark.parametrize(
    ("mask", "framed", "may_cut", "version"),
    [(False, False, True, 1), (True, True, False, 2), (True, False, True, 3), (False, True, False, 3)],
)
def test_the_facts_are_written_only_where_an_older_format_would_misstate_them(mask, framed, may_cut, version):
    shards_with(mask=mask, framed=framed, may_cut=may_cut)
    written = json.loads(Path("shards/manifest.json").read_text())
    assert (written["tok_format"], "framed" in written, "may_cut" in written) == (
        version,
        *[version == 3] * 2,
    )
    manifest, _ = read_manifest(Path("shards"), ShardsManifest)
    assert (manifest.framed, manifest.may_cut) == (framed, may_cut)


def test_unframed_text_with_a_mask_is_framed_and_cut():
    documents = shards_with(mask=True, framed=False, may_cut=True)
    told = run("pack", "shards", "--seq-len", ROW, "-o", "packed").stderr
    assert "Frame: <s> document </s>" in told
    assert packed_segments() == {n: as_segments(*one, True) for n, one in enumerate(documents)}
    assert tok.pack("shards", ROW, out="concat", strategy="concat").documents_cut


def test_framed_text_without_a_mask_stays_whole_and_gets_no_frame():
    documents = shards_with(mask=False, framed=True, may_cut=False)
    with pytest.raises(tok.TokError, match="longer than a row"):
        tok.pack("shards", ROW, out="packed")
    with pytest.raises(tok.UsageError, match="never split"):
        tok.pack("shards", ROW, out="packed", strategy="concat")
    told = run("pack", "shards", "--seq-len", ROW, "--overflow", "truncate", "-o", "packed").stderr
    assert "truncated" in told and "Frame" not in told
    assert packed_segments() == {
        n: as_segments(ids[:ROW], mask[:ROW]) for n, (ids, mask) in enumerate(documents)
    }


def test_framed_text_that_may_be_cut_is_packed_beside_plain_text():
    framed = shards_with(mask=False, framed=True, may_cut=True)
    plain = shards_with(mask=False, framed=False, may_cut=True, out="plain")
    tok.pack(["shards", "plain"], ROW, out="packed")
    expected = [*(as_segments(*one) for one in framed), *(as_segments(*one, True) for one in plain)]
    assert packed_segments() == dict(enumerate(expected))


def test_the_frame_counts_towards_a_document_that_may_not_be_cut():
    documents = shards_with(mask=False, framed=False, may_cut=False)
    longest = max(len(ids) for ids, _ in documents)
    with pytest.raises(tok.TokError, match=f"seq_len={longest + 2}"):
        tok.pack("shards", longest + 1, out="packed")
    tok.pack("shards", ROW, out="packed", overflow="truncate")
    assert packed_segments() == {
        n: as_segments(ids[: ROW - 2], mask[: ROW - 2], True) for n, (ids, mask) in enumerate(documents)
    }


def rows_of_documents(max_length):
    """Return the ids and the labels, if any, that tok.Documents gives each document, without the padding."""
    rows = tok.Dataset("shards", tok.Documents(max_length))
    return [
        {key: row[key][row["attention_mask"] == 1].tolist() for key in ("input_ids", "labels") if key in row}
        for row in rows
    ]


def labelled_in_frame(ids, mask):
    labels = [token if trained else -100 for token, trained in zip(ids, mask, strict=True)]
    return {"input_ids": [BOS, *ids, EOS], "labels": [BOS, *labels, EOS]}


def exported():
    tok.export("shards", to="parquet", out="table")
    return pyarrow.parquet.read_table("table").to_pylist()


@pytest.mark.filterwarnings("error:max_length cuts")
def test_tasks_and_exports_frame_unframed_text_and_keep_its_mask():
    documents = shards_with(mask=True, framed=False, may_cut=True)
    assert rows_of_documents(512) == exported() == [labelled_in_frame(*one) for one in documents]
    assert rows_of_documents(ROW) == [labelled_in_frame(i[: ROW - 2], m[: ROW - 2]) for i, m in documents]
    with pytest.raises(tok.TokError, match="loss mask"):
        tok.Dataset("shards", tok.SpanCorruption(16, 16))


def test_tasks_and_exports_add_no_frame_to_framed_text_without_a_mask():
    documents = shards_with(mask=False, framed=True, may_cut=False)
    assert rows_of_documents(512) == exported() == [{"input_ids": ids} for ids, _ in documents]
    with pytest.warns(UserWarning, match=f"cuts the end off {sum(len(ids) > ROW for ids, _ in documents)} "):
        rows_of_documents(ROW)
    with pytest.raises(tok.TokError, match="frame"):
        tok.Dataset("shards", tok.SpanCorruption(16, 16))
    with pytest.raises(tok.TokError, match="frame"):
        tok.export("shards", to="megatron", out="tokens")

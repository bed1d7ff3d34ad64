"""`tok import --from ids`."""

import functools
import gzip
import io
import os
import re
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

import tok
from helpers.support import ids_in, jsonl, use_blocks_of, wordpiece, write
from tok.base.progress import Reporter
from tok.corpus.options import Reading
from tok.corpus.sources.source import Source
from tok.reports.verification import verify
from tok.stages.importing.kinds import records as record_files

VOCAB = wordpiece([f"w{n}" for n in range(70)])
START, END = 2, 3
KINDS = ["x.jsonl", "x.jsonl.gz", "x.parquet", "x.arrow", "x.feather"]


def save(name, records):
    if "jsonl" in name:
        data = jsonl(records).encode()
        return write(name, gzip.compress(data) if name.endswith("gz") else data)
    table = pa.Table.from_pylist(records)
    if name.endswith("parquet"):
        pq.write_table(table, name, row_group_size=3)
    else:
        with (pa.ipc.new_stream if name.endswith("arrow") else pa.ipc.new_file)(name, table.schema) as writer:
            writer.write_table(table, 4)
    return name


def imported(inputs, **options):
    result = tok.import_ids(inputs, VOCAB, from_="ids", out="in", force=True, **options)
    assert not verify(Path("in"), 1, Reporter())["damaged"]
    return result


@pytest.mark.parametrize("name", KINDS)
def test_the_frame_and_the_padding_are_stripped(name, monkeypatch):
    use_blocks_of(monkeypatch, 300)
    documents = [[5 + n] * (n % 4) for n in range(14)]
    records = [
        {"input_ids": [START, *ids, END, 0, 0], "attention_mask": [1] * (len(ids) + 2) + [0, 0], "labels": 1}
        for ids in documents
    ]
    for size in (10**6, 300 if name == "x.jsonl" else 10):
        result = imported(save(name, records), shard_size=size)
        assert ids_in("in") == documents
        assert [tok.open("in").locate(n) for n in range(14)] == [(name, n + 1) for n in range(14)]
    assert result.shards > 1
    assert result.trained_share is None


@pytest.mark.parametrize("name", ["x.jsonl", "x.parquet"])
@pytest.mark.parametrize(
    "masks",
    [
        {"labels": [-100, -100, 6, END]},
        {"completion_mask": [0, 0, 1, 1]},
        {"completion_mask": [0, 1, 1, 1], "assistant_masks": [True, False, True, True]},
    ],
)
def test_a_record_with_a_mask_is_a_conversation_and_stays_whole(name, masks):
    assert imported(save(name, [{"input_ids": [START, 5, 6, END], **masks}])).trained_share == 0.5
    assert (ids_in("in"), tok.open("in").mask(0).tolist()) == (
        [[START, 5, 6, END]],
        [False, False, True, True],
    )
    tok.pack("in", 4, out="packed")
    assert tok.Dataset("packed", keys=["targets"])[0]["targets"].tolist() == [-100, 6, END, -100]
    imported(name, loss_mask="none")
    assert ids_in("in") == [[5, 6]]


@pytest.mark.parametrize("name", ["x.jsonl", "x.parquet"])
def test_packed_rows_are_taken_apart(name):
    imported(
        save(name, [{"ids": [5, END, 6, 7, END], "seq_lengths": [2, 3]}, {"ids": [8], "seq_lengths": [1]}]),
        field="ids",
    )
    assert ids_in("in") == [[5], [6, 7], [8]]
    assert [tok.open("in").locate(n)[1] for n in range(3)] == [1, 1, 2]


def test_json_lines_as_people_save_them():
    write("x.jsonl", '\ufeff{"input_ids": [5, 6], "tags": ["a"]}\r\n\r\n[7]\r\n{"input_ids": []}')
    for size in (7, 1000):
        imported("x.jsonl", shard_size=size)
        assert ids_in("in") == [[5, 6], [7], []]
        assert tok.open("in").locate(2) == ("x.jsonl", 4)


@pytest.mark.parametrize("name", ["x.jsonl", "x.parquet"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"input_ids": [5, 75], "labels": [5, 75]}, "75 is not an id"),
        ({"input_ids": [-1], "labels": [-100]}, "-1 is not an id"),
        ({"input_ids": [5, 6], "labels": [6, END]}, "'labels' holds 6, which is neither -100 nor the id"),
        ({"input_ids": [5, 6], "labels": [5]}, "'labels' has 1 values, for 2 ids"),
        ({"input_ids": [5, None], "labels": [5, 6]}, "'input_ids' (has a null|is not a list of whole)"),
        ({"input_ids": [5]}, "'labels'"),
    ],
)
def test_a_bad_record_is_named(name, bad, message):
    save(name, [{"input_ids": [5], "labels": [5]}] * 7 + [bad])
    with pytest.raises(tok.TokError, match=rf"{name}:8\b.*{message}"):
        imported(name, shard_size=100)


def test_a_bad_id_is_placed_in_its_record_after_padding_is_dropped():
    masks = ([0, 0, 0], [1, 0, 0], [0, 0, 0], [0, 1, 1])
    save("x.jsonl", [{"input_ids": [5, 99, 6], "attention_mask": mask} for mask in masks])
    with pytest.raises(tok.TokError, match=r"x\.jsonl:4: 99 is not an id"):
        imported("x.jsonl")


@pytest.mark.parametrize("name", ["x.jsonl", "x.parquet", "x.arrow"])
def test_a_wrong_or_cut_file(name):
    with pytest.raises(tok.TokError, match="no list 'input_ids': its lists are 'tokens'"):
        imported(save(name, [{"text": "a", "tokens": [5]}]))
    with pytest.raises(tok.TokError, match=r"5\.5, which is no whole number"):
        imported(save(name, [{"input_ids": [5.5]}]))
    save(name, [{"input_ids": [5] * 20}] * 5)
    with pytest.raises(tok.TokError, match=f"{name}( is cut short|:5: invalid JSON)"):
        imported(write(name, Path(name).read_bytes()[:-20]))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [7, 1000])
def test_lines_end_and_are_numbered_as_for_any_command(ending, size):
    lines = ['{"input_ids": [5, 6], "score": NaN}', "", "\ufeff\ufeff[7]", "[8]"]
    imported(write("x.jsonl", ending.join(lines)), shard_size=size)
    assert ids_in("in") == [[5, 6], [7], [8]]
    assert tok.open("in").locate(2) == ("x.jsonl", 4)
    with pytest.raises(tok.TokError, match=r"x\.jsonl:5: invalid JSON: .* at column 4"):
        imported(write("x.jsonl", ending.join([*lines, "[9 9]"])), shard_size=size)


@pytest.mark.parametrize("name", ["x.parquet", "x.arrow", "x.feather"])
def test_a_table_is_known_by_its_content_and_may_be_compressed_from_outside(name):
    data = Path(save(name, [{"input_ids": [5, 6]}, {"input_ids": [7]}])).read_bytes()
    for path in (
        write(f"{name}.gz", gzip.compress(data)),
        write("a.gz", gzip.compress(data)),
        write("b", data),
    ):
        imported(path)
        assert ids_in("in") == [[5, 6], [7]]


def test_a_table_with_no_rows_needs_no_columns_but_an_empty_file_is_no_table():
    write("c/.keep", "")
    for name in ("c/a.parquet", "c/c.parquet"):
        pq.write_table(pa.table({}), name)
    save("c/b.parquet", [{"input_ids": [5]}])
    assert imported("c").documents == 1
    write("c/d.parquet", b"")
    with pytest.raises(tok.TokError, match=r"d\.parquet is cut short"):
        imported("c")


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_an_arrow_file_with_only_empty_batches_decides_no_columns(new):
    empty = pa.record_batch({"text": pa.array([], pa.string())})
    with new("a.arrow", empty.schema) as writer:
        writer.write_batch(empty)
    assert imported([Path("a.arrow"), Path(save("b.arrow", [{"input_ids": [5]}]))]).documents == 1


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_a_large_batch_is_read_once(new, monkeypatch):
    batch = pa.record_batch({"input_ids": [[5] * 500] * 1000})
    with new("x.arrow", batch.schema) as writer:
        writer.write_batch(batch)
    sizes = []

    class CountedFile(io.FileIO):
        def read(self, size=-1):
            data = super().read(size)
            sizes.append(len(data))
            return data

        def peek(self, size):
            return os.pread(self.fileno(), size, self.tell())

    monkeypatch.setattr(Source, "open_raw", lambda source: CountedFile(source.path))
    assert imported("x.arrow").documents == 1000
    assert batch.nbytes <= sum(sizes) < 1.5 * batch.nbytes


@pytest.mark.parametrize("name", ["x.parquet", "x.feather"])
def test_a_large_table_that_is_compressed_from_outside_must_be_unpacked(name, monkeypatch):
    monkeypatch.setattr(record_files, "Reading", functools.partial(Reading, max_document_bytes=100))
    data = Path(save(name, [{"input_ids": [5, 6]}])).read_bytes()
    with pytest.raises(tok.TokError, match=r"held in memory .* larger than the limit") as caught:
        imported(write(f"{name}.gz", gzip.compress(data)))
    assert caught.value.advice == "Unpack it to a file first, which may then have any size."
    assert imported(name).documents == 1


def test_a_later_file_must_have_the_columns_of_the_first():
    files = [
        save("a.jsonl", [{"input_ids": [5]}]),
        Path(save("b.parquet", [{"input_ids": [5], "labels": [5]}])),
    ]
    with pytest.raises(tok.TokError, match=r"b\.parquet has 'input_ids', 'labels', where the first record"):
        imported(files)


def test_damaged_offsets_in_an_arrow_file():
    data = Path(save("x.arrow", [{"input_ids": [5] * 7}] * 3)).read_bytes()
    write("x.arrow", data.replace(struct.pack("<4i", 0, 7, 14, 21), struct.pack("<4i", 0, 15, 14, 21)))
    with pytest.raises(tok.TokError, match=r"x\.arrow is cut short or damaged"):
        imported("x.arrow")


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("x.jsonl", "[5]\n[6]\n".encode("utf-16"), "x.jsonl: the file has NUL bytes, as UTF-16"),
        ("x.jsonl", b'[5]\n{"input_ids": [5], "by": "Ren\xe9"}', "x.jsonl:2: the text is not valid UTF-8"),
        ("x.json", b'{\n "input_ids": [5]\n}', "x.json holds JSON that is spread over several lines"),
        ("x.npy", b"\x93NUMPY\1\0", "x.npy: the file is a NumPy array"),
        ("x.jsonl.gz", gzip.compress(b"[5]\n" * 99, mtime=0)[:-9], "x.jsonl.gz is cut short"),
        (
            "x.jsonl",
            b"[5]\n" * 30 + b"[" + b"5," * 99 + b"5]",
            "x.jsonl:31: a document is larger than the limit",
        ),
    ],
    ids=["utf-16", "cp1252", "pretty-printed", "numpy", "cut", "too long"],
)
def test_a_file_is_refused_as_by_any_command_with_advice_that_suits_import(name, data, message, monkeypatch):
    monkeypatch.setattr(record_files, "JSON_LINES", replace(record_files.JSON_LINES, max_document_bytes=100))
    with pytest.raises(tok.TokError, match=message) as caught:
        imported(write(name, data), shard_size=50)
    assert not re.search("encoding|format|max.document|reads text", caught.value.advice)


@pytest.mark.slow
def test_a_folder_that_datasets_saved():
    import datasets

    splits = {"train": [[5, 6, END], [7]], "test": [[8, END]]}
    datasets.DatasetDict(
        {name: datasets.Dataset.from_dict({"input_ids": ids}) for name, ids in splits.items()}
    ).save_to_disk("saved")
    imported("saved")
    assert (ids_in("in"), ids_in("in-test")) == ([[5, 6], [7]], [[8]])

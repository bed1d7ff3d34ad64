import gzip
import io
import itertools
import json
import os
import shutil
import subprocess
import tarfile
import tracemalloc
import zipfile
import zlib

import brotli
import numpy as np
import pytest

import tok
from helpers.crawls import DATE, crawl, crawl_records, page, record, response
from helpers.loopback import Handler, serving
from helpers.reading import COMPRESSORS, pipe, read_aloud, refusal, zstd
from helpers.support import contents, ids_in, jsonl, read, stories, use_blocks_of, write
from tok.corpus.formats.interface import Extent
from tok.corpus.formats.web.warc import members, pages, reader
from tok.corpus.options import Reading
from tok.corpus.records import Budget
from tok.corpus.sources.source import local_source

TEXTS = ["The sailor mended the net.", "Naïve 中文 😀", "It was torn."]
TEXT, PAGE = TEXTS[0], page(TEXTS[0])
LONG_TEXT = " ".join(f"word{number}" for number in range(3000))
MIXED = b"".join(
    [
        crawl(TEXTS),
        response(page("Not found."), status="404 Not Found"),
        response(page(" "), url="http://a.example/blank"),
        response(PAGE, url="http://a.example/cut", warc={"WARC-Truncated": "length"}),
    ]
)
LEFT_OUT = {"not_page": 6, "not_served": 1, "no_text": 1}


def chunked(data, size=50):
    parts = [data[start : start + size] for start in range(0, len(data), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])


def records_of(data):
    source = local_source(os.path.abspath(write("a.warc", data)), "a.warc")
    (chunk,) = reader.chunks(Extent(source, 0), Budget(1 << 30), Reading())
    return chunk.load()


def outcome(data):
    """A lone record's text, or its cause, or what is wrong with it."""
    parsed = records_of(data).parse(np.array([0]))
    (found,) = [*parsed.texts[0].strings(), *(one.cause for one in (*parsed.no_documents, *parsed.faults))]
    return found


@pytest.fixture
def extracted(monkeypatch):
    """The pages whose text has been extracted, with workers=1."""
    seen, main_text = [], pages.main_text
    monkeypatch.setattr(
        pages, "main_text", lambda body, charset: seen.append(body) or main_text(body, charset)
    )
    return seen


def test_a_record_has_text_url_date_and_id():
    path = write("a.warc", crawl(TEXTS))
    urls = [f"http://a.example/{number}" for number in range(3)]
    expected = [(text, url, DATE, f"<urn:response:{url}>") for text, url in zip(TEXTS, urls, strict=True)]
    assert read(path, keep=("url", "date", "id")) == expected
    assert read(path, field="URL") == urls
    whole = records_of(crawl(TEXTS)).whole(np.array([4]))
    assert json.loads(whole) == dict(zip(("text", "url", "date", "id"), expected[1], strict=True))
    assert "a.warc:2: the record has no field 'title'" in refusal(path, field="title")


def test_the_names_and_places_that_crawls_have():
    plain, by_record = crawl(TEXTS), crawl(TEXTS, gzip=True)
    files = {"A.WARC": plain, "a.warc.gz": by_record, "A.Warc.GZ": by_record}
    files |= {f"whole.warc.{suffix}": compress(plain) for suffix, compress in COMPRESSORS.items()}
    for name, data in files.items():
        assert read(write(name, data)) == TEXTS, name
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.warc.gz")
    with tarfile.open("a.tar.gz", "w:gz") as archive:
        archive.add("A.WARC")
    assert read("a.zip") == read("a.tar.gz") == TEXTS
    for data in (plain, by_record):
        assert read(pipe(data), format="warc") == read(write("download", data), format="WARC") == TEXTS
        assert "<stdin> is WARC" in refusal(pipe(data))
        assert "--format warc" in refusal("download")
    assert read(write("empty.warc", b"")) == []


def test_gzip_members_are_read_in_steps_of_any_size(monkeypatch):
    plain = [PAGE, b"", b"a" * 5000]
    data = b"\0\0".join(map(gzip.compress, plain)) + b"\0"
    for stored_bytes, plain_bytes in itertools.product(range(1, 60), (7, 5000)):
        monkeypatch.setattr(members, "STORED_BYTES", stored_bytes)
        monkeypatch.setattr(members, "PLAIN_BYTES", plain_bytes)
        assert b"".join(members.gzip_parts(io.BytesIO(data))) == b"".join(plain)


def test_zstd_with_a_dictionary():
    records = crawl_records(TEXTS * 20)
    dictionary = zstd.train_dict(records, 1000)
    frames = [zstd.compress(one, zstd_dict=dictionary) for one in records]
    data = (
        b"\x5d\x2a\x4d\x18"
        + len(dictionary).to_bytes(4, "little")
        + dictionary.dict_content
        + b"".join(frames)
    )
    assert read(write("a.warc.zst", data)) == TEXTS * 20
    for cut in (100, -9):
        assert "is cut short or damaged" in refusal(write("a.warc.zst", data[:cut]))


def test_wet_gives_its_text_as_it_is():
    text = "<b>Menu</b>\n\nNaïve  中文\n"
    data = record("warcinfo", b"a: b\r\n") + record("conversion", text.encode(), content_type="text/plain")
    assert read(write("a.wet", data)) == read(write("CC.warc.wet.gz", gzip.compress(data))) == [text]
    latin = write("b.wet", record("conversion", "café".encode("cp1252"), content_type="text/plain"))
    assert "b.wet:1: the text is not valid UTF-8" in refusal(latin)
    assert read(latin, encoding="cp1252") == ["café"]


def test_what_lies_beside_a_crawl_is_not_read_as_text():
    write("crawl/a.warc.gz", crawl(TEXTS, gzip=True))
    beside = ("a.warc.wat.gz", "warc.paths.gz", "cc-index.paths.gz", "cdx-00000.gz", "a.cdx", "cluster.idx")
    for name in beside:
        write(f"crawl/{name}", gzip.compress(b"crawl-data/a.warc.gz\n"))
    documents, said = read_aloud("crawl")
    assert documents == TEXTS and "Left out, as not data" in said
    assert "is WAT" in refusal("crawl/a.warc.wat.gz")


CHUNKED, GZIP = {"Transfer-Encoding": "chunked"}, {"Content-Encoding": "gzip"}
NO_TYPE = {"Content-Type": None}
OUTCOMES = {
    "chunks": (response(chunked(PAGE), CHUNKED), TEXT),
    "gzip in chunks": (response(chunked(gzip.compress(PAGE)), CHUNKED | GZIP), TEXT),
    "gzip, then junk": (response(gzip.compress(PAGE) + b"\r\n", {"content-encoding": "X-GZIP"}), TEXT),
    "deflate": (response(zlib.compress(PAGE), {"Content-Encoding": "deflate"}), TEXT),
    "bare deflate": (response(zlib.compress(PAGE, wbits=-15), {"Content-Encoding": "deflate"}), TEXT),
    "brotli": (response(brotli.compress(PAGE), {"Content-Encoding": "br"}), TEXT),
    "zstd": (response(zstd.compress(PAGE), {"Content-Encoding": "zstd"}), TEXT),
    "no coding": (response(chunked(PAGE), CHUNKED | {"Content-Encoding": "UTF-8"}), TEXT),
    "renamed headers": (response(PAGE, {"X-Crawler-Content-Encoding": "gzip"}), TEXT),
    "decoded already": (response(b"\r\n" + PAGE, CHUNKED | GZIP), TEXT),
    "bad gzip": (response(b"\x1f\x8bnonsense", GZIP), "the page is not valid in its HTTP encoding, gzip"),
    "charset": (
        response(page("Привет").decode().encode("koi8-r"), {"Content-Type": 'Text/HTML; Charset="KOI8-R"'}),
        "Привет",
    ),
    "utf-16": (response(PAGE.decode().encode("utf-16"), {"Content-Type": "text/html;charset=utf-16"}), TEXT),
    "xhtml": (response(b"<?xml version='1.0'?>" + PAGE, {"Content-Type": "application/xhtml+xml"}), TEXT),
    "no type": (response(gzip.compress(PAGE), NO_TYPE | GZIP), TEXT),
    "vague type": (response(PAGE, {"Content-Type": "application/octet-stream"}), TEXT),
    "identified": (
        response(PAGE, {"Content-Type": "a/b"}, warc={"WARC-Identified-Payload-Type": "text/html"}),
        TEXT,
    ),
    "resource": (record("resource", PAGE, content_type="text/html"), TEXT),
    "robots.txt": (response(b"User-agent: *\n", {"Content-Type": "text/plain"}), "not_page"),
    "no type, no page": (response(b"{}", NO_TYPE), "not_page"),
    "image": (response(b"GIF89a", {"Content-Type": "image/gif"}), "not_page"),
    "pdf as html": (response(b"%PDF-1.4\n1 0 obj"), "not_page"),
    "binary as html": (response(bytes(range(256))), "not_page"),
    "revisit": (record("revisit", http=None, content_type="application/http"), "not_page"),
    "dns": (record("response", b"a.example. IN A", url="dns:a.example", content_type="text/dns"), "not_page"),
    "206": (response(PAGE, status="206 Partial Content"), "not_served"),
    "301": (response(PAGE, NO_TYPE, status="301 Moved"), "not_served"),
    "304": (response(b"", status="304 Not Modified"), "not_served"),
    "500": (response(PAGE, status="500 Error"), "not_served"),
    "empty": (response(b"", GZIP), "no_text"),
}


@pytest.mark.parametrize("case", OUTCOMES)
def test_what_becomes_of_a_record(case):
    data, expected = OUTCOMES[case]
    assert outcome(data) == expected


def test_a_page_that_the_crawl_holds_in_part_is_kept_and_counted():
    whole = page(LONG_TEXT)
    for data in (
        response(whole[:9000], warc={"WARC-Truncated": "length"}),
        response(whole[:9000], {"Content-Length": str(len(whole))}),
        response(chunked(whole)[:9000], CHUNKED),
        response(gzip.compress(whole)[:3000], GZIP),
    ):
        text = outcome(data)
        assert len(text) > 5000 and LONG_TEXT.startswith(text)
        assert records_of(data).count_trimmed(np.array([0])) == {"cut_short": 1}


def test_a_bomb_is_a_bad_record_that_is_not_expanded():
    bomb = page(" " * 20_000_000)
    bombs = {
        "gzip": gzip.compress(bomb, 1),
        "br": brotli.compress(bomb, quality=1),
        "zstd": zstd.compress(bomb),
    }
    data = b"".join(response(payload, {"Content-Encoding": name}) for name, payload in bombs.items())
    path = write("a.warc", data + response(bomb[:200_000]) + response(PAGE))
    assert "a.warc:1: the page is larger than the limit of 100" in refusal(path, max_document_size="100kB")
    tracemalloc.start()
    documents, said = read_aloud(path, max_document_size="100kB", on_error="skip")
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert documents == [TEXT] and "skipped 4 bad records" in said
    assert peak_bytes < 5_000_000


@pytest.mark.parametrize("compressed", [False, True])
def test_every_cut_is_an_error_with_its_place(compressed):
    stored, plain = crawl_records(TEXTS[:1], compressed), crawl_records(TEXTS[:1])
    for number in (1, 2):
        before, start = b"".join(stored[:number]), len(b"".join(plain[:number]))
        places = (
            f"in record {number + 1}, which starts at byte {start:,}",
            f"after record {number + 1}, which starts at byte {start:,}",
            f" record {number}, which starts at byte {start - len(plain[number - 1]):,}",
        )
        for cut in (*range(1, len(stored[number]), 7), *range(-9, 0)):
            with pytest.raises(tok.TokError, match="is cut short or damaged") as caught:
                records_of(before + stored[number][:cut])
            assert any(place in str(caught.value) for place in places), (cut, caught.value)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_flipped_byte_never_changes_a_text(compressed):
    records = crawl_records(TEXTS[:2], compressed)
    data, errors = b"".join(records), 0
    for at in range(len(records[0]), len(records[0] + records[1]), 3):
        try:
            parsed = records_of(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]).parse(np.arange(6))
        except tok.TokError as error:
            errors += "damaged" in str(error)
            continue
        errors += len(parsed.faults)
        assert parsed.texts[0].strings() in (TEXTS[:2], TEXTS[1:2])
        assert len(parsed.indices) + len(parsed.faults) + len(parsed.no_documents) == 6
    assert errors > 50


def test_damage_stops_the_run_even_if_bad_records_are_skipped():
    first, second = response(PAGE), response(PAGE)
    for data in (
        first + second[: second.index(PAGE)],
        first + b"junk\r\n" + second,
        first + second.replace(b"Content-Length: ", b"Content-Length: x"),
    ):
        assert "a.warc is cut short or damaged" in refusal(write("a.warc", data), on_error="skip")
    assert "starts with b'<!DOCTYPE" in refusal(write("a.warc", PAGE))
    assert "line ends" in refusal(write("a.warc", first.replace(b"\r\n", b"\n")))
    flipped = write("a.warc", first + second.replace(b"sailor", b"tailor"))
    assert f"a.warc:2: the record at byte {len(first)} is damaged" in refusal(flipped)


def test_every_command_counts_the_records_without_a_document(vocab):
    path = write("a.warc", MIXED)
    documents, said = read_aloud(path)
    assert documents == [*TEXTS, TEXT]
    assert said == (
        "Left out: 6 records that are no pages, 1 pages that were not served with success, "
        "1 pages with no main content"
    )
    expected = {"read": 12, "kept": 4, "left_out": LEFT_OUT, "changed": {"cut_short": 1}}
    assert tok.shard(path, vocab, out="a").account == expected | {"unread": ["date", "id", "url"]}
    tok.shard(documents, vocab, out="b")
    assert ids_in("a") == ids_in("b")
    composed = tok.shard(path, vocab, out="c", compose="text={url} {text}", where="url != http://a.example/0")
    assert composed.account["left_out"] == LEFT_OUT | {"where": 1}
    assert read(path, compose="line={url} {text}")[0] == f"http://a.example/0 {TEXT}"
    assert read(path, compose="line=>{text}", where="line == '>It was torn.'", field="text") == TEXTS[2:]


def test_a_crawl_with_no_pages_says_so(vocab):
    path = write("a.warc", record("metadata", b"{}") * 3)
    for command in (lambda: tok.shard(path, vocab, out="a"), lambda: tok.learn_vocab(path, 100, out="b")):
        with pytest.raises(tok.TokError, match="only 3 records that are no pages"):
            command()


def test_a_warning_weighs_a_loss_against_the_pages_alone():
    _, said = read_aloud(write("a.warc", crawl([" ", TEXT, " "])))
    assert "take 2 of the 3 documents in a.warc (67%). For example, a.warc:2: " in said


def test_where_tests_only_pages_and_extracts_only_matches(extracted):
    path = write("a.warc", MIXED)
    documents, said = read_aloud(path, where=["url == http://a.example/1", "date >= 2024-01-01"], workers=1)
    assert documents == [TEXTS[1]] and said.endswith("--where kept 1 of 5 records")
    assert extracted == [page(TEXTS[1])]
    assert read(path, where=f"text == '{TEXT}'", workers=1) == [TEXT, TEXT]
    assert len(extracted) == 1 + 5
    assert "no record has a value for 'lang'" in refusal(path, where="lang == en")


def test_only_chosen_records_are_extracted_and_only_once(extracted):
    texts = [f"Text {number}." for number in range(40)]
    path = write("a.warc", crawl(texts))
    assert read(path, split="train[3:9]", workers=1) == texts[1:3]
    twin = write("a.jsonl", jsonl({"text": one} for text in texts for one in ("", text, "")))
    sample = list(filter(None, read(twin, fraction=0.3)))
    assert read(path, fraction=0.3, workers=1) == sample
    assert len(extracted) == 2 + len(sample)
    extracted.clear()
    records, chosen = records_of(crawl(TEXTS)), np.array([1, 4])
    records.parse(chosen), records.whole(chosen), records.stored(4), records.digest()
    assert extracted == [page(text) for text in TEXTS[:2]]


def test_the_digest_follows_the_content():
    variants = [response(PAGE), response(page("Other.")), response(PAGE, url="http://b.example/")]
    variants += [response(PAGE, status="404 No"), response(PAGE, {"Content-Type": "text/html;charset=gbk"})]
    assert len({records_of(data).digest() for data in variants * 2}) == len(variants)


def test_one_file_is_spread_over_processes_with_the_same_bytes(vocab, monkeypatch, extracted):
    use_blocks_of(monkeypatch, 5000)
    monkeypatch.setattr("tok.run.spreading.BYTES_BEFORE_PROCESSES", 0)
    path = write("a.warc.gz", crawl([*stories(30), " "], gzip=True))
    results = [tok.shard(path, vocab, out=f"by{n}", workers=n, shard_size="20kB") for n in (1, 2)]
    assert len(extracted) == 31  # all by the lone worker
    assert results[0].shards > 1 and results[0].documents == 30
    assert contents("by1") == contents("by2")


@pytest.mark.skipif(not shutil.which("wget"), reason="wget is not installed")
def test_a_crawl_by_wget():
    class Site(Handler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            html = {"Content-Type": "text/html; charset=utf-8"}
            if self.path == "/chunks":
                self.wfile.write(
                    b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nTransfer-Encoding: chunked\r\n"
                )
                self.wfile.write(b"Content-Encoding: gzip\r\n\r\n" + chunked(gzip.compress(page(TEXTS[1]))))
            elif self.path == "/moved":
                self.answer(301, {"Location": "/plain"})
            else:
                self.answer(200 if self.path == "/plain" else 404, html, PAGE)

    with serving(Site) as server:
        urls = [f"{server.url}/{name}" for name in ("moved", "gone", "chunks")]
        expected = [(TEXT, f"{server.url}/plain"), (TEXTS[1], urls[2])]
        for flags, name in (((), "a.warc.gz"), (("--no-warc-compression",), "a.warc")):
            wget = [
                "wget",
                "-q",
                "--no-config",
                "--no-proxy",
                "-O",
                "fetched",
                "--warc-file=a",
                *flags,
                *urls,
            ]
            subprocess.run(wget, timeout=60, check=False)
            documents, said = read_aloud(name, keep=("url",))
            assert documents == expected and "2 pages that were not served" in said

"""A peer reads a crawl, on all cores: crawl.py PEER FOLDER [TOKENIZER] writes JSON Lines to out/.

Both share out whole files, so the folder has several for each core.
"""

import multiprocessing
import os
import re
import sys
from pathlib import Path

from resiliparse.extract.html2text import extract_plain_text

CORES = len(os.sched_getaffinity(0))
CONTROLS = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff]")  # which CLD2 refuses


def write_texts(path: Path) -> None:
    import msgspec
    from fastwarc.warc import ArchiveIterator, WarcRecordType
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding

    with path.open("rb") as source, open(f"out/{path.name}.jsonl", "wb") as out:
        for record in ArchiveIterator(source, record_types=WarcRecordType.response):
            page = record.reader.read()
            charset = record.http_charset or detect_encoding(page, from_html_meta=True)
            fields = {
                "text": extract_plain_text(bytes_to_str(page, charset), main_content=True),
                "url": record.headers["WARC-Target-URI"],
                "date": record.headers["WARC-Date"],
                "id": record.record_id,
            }
            out.write(msgspec.json.encode(fields) + b"\n")


def loop(folder: Path) -> None:
    """Extract each page's text with FastWARC and Resiliparse, and do nothing else."""
    with multiprocessing.get_context("fork").Pool(CORES) as pool:
        pool.map(write_texts, sorted(folder.iterdir()), chunksize=1)


def datatrove_filters() -> list:
    """Return the steps from a page to its redacted text. datatrove has none for lines that many documents share."""
    import pycld2
    from datatrove.pipeline import filters
    from datatrove.pipeline.extractors.base import BaseExtractor
    from datatrove.pipeline.filters.base_filter import BaseFilter
    from datatrove.pipeline.formatters import PIIFormatter

    class Resiliparse(BaseExtractor):
        def __init__(self) -> None:
            super().__init__(timeout=10)

        def extract(self, text: str) -> str:
            return extract_plain_text(text, main_content=True)

    def is_english_or_german(document) -> bool:
        _, code, percent, _ = pycld2.detect(CONTROLS.sub(" ", document.text), isPlainText=True)[2][0]
        document.metadata |= {"language": code, "language_score": percent / 100}
        return code in ("en", "de")

    class InLanguage(BaseFilter):
        """Judge a document with the filter for its language. English stop words would remove all German."""

        def __init__(self, kind: type, german: dict | None = None, **settings: object) -> None:
            super().__init__()
            self.filters = {"en": kind(**settings), "de": kind(language="de", **settings, **german or {})}

        def filter(self, document):
            return self.filters[document.metadata["language"]].filter(document)

    return [
        Resiliparse(),
        filters.LambdaFilter(is_english_or_german),
        InLanguage(filters.GopherRepetitionFilter),
        InLanguage(filters.GopherQualityFilter, german={"min_stop_words": None}),
        InLanguage(filters.C4QualityFilter, filter_no_terminal_punct=False),
        InLanguage(filters.FineWebQualityFilter),
        PIIFormatter(),
    ]


def datatrove(folder: Path, *last_steps: object) -> None:
    """Filter into filtered/, and then remove near duplicates in MinHash's four stages, with tok's bands."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import JsonlReader, WarcReader
    from datatrove.pipeline.writers import JsonlWriter

    config = minhash.MinhashConfig(n_grams=5, num_buckets=16, hashes_per_bucket=8)
    filtering = [WarcReader(str(folder)), *datatrove_filters(), JsonlWriter("filtered", compression=None)]
    signing = minhash.MinhashDedupSignature("signatures", config)
    removing = minhash.MinhashDedupFilter("removed")
    stages = (
        (filtering, CORES),
        ([JsonlReader("filtered"), signing], CORES),
        ([minhash.MinhashDedupBuckets("signatures", "buckets", config=config)], config.num_buckets),
        ([minhash.MinhashDedupCluster("buckets", "removed", config)], 1),
        ([JsonlReader("filtered"), removing, JsonlWriter("out", compression=None), *last_steps], CORES),
    )
    for number, (pipeline, tasks) in enumerate(stages):
        LocalPipelineExecutor(pipeline, tasks, CORES, f"logs/{number}", start_method="fork").run()


def to_tokens(folder: Path, tokenizer: str) -> None:
    """Go on to shuffled files of ids in tokens/, within the last stage."""
    from datatrove.pipeline.tokens import DocumentTokenizer

    datatrove(
        folder, DocumentTokenizer("tokens", tokenizer_name_or_path=tokenizer, eos_token="<|endoftext|>")
    )


if __name__ == "__main__":
    os.mkdir("out")
    {"loop": loop, "datatrove": datatrove, "to_tokens": to_tokens}[sys.argv[1]](
        Path(sys.argv[2]), *sys.argv[3:]
    )

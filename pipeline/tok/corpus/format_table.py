"""The formats that tok reads. To add one, write a module under formats/ with a `READER`, and add a line here.

Modules are named, not imported, so that `--help` can list the formats without loading any of them.
"""

FORMATS = {  # each format's module, under tok.corpus.formats
    "text": "linewise",
    "jsonl": "linewise",
    "json": "linewise",
    "csv": "tabular.rows",
    "tsv": "tabular.rows",
    "conll": "conll.reader",
    "warc": "web.warc.reader",
    "parquet": "columnar.parquet",
    "arrow": "columnar.arrow",
    "html": "web.html",
}
# A format's name stands for it, as a suffix or in --format, and so do these other names.
OTHER_NAMES = {
    "txt": "text",
    "ndjson": "jsonl",
    "pq": "parquet",
    "feather": "arrow",
    "htm": "html",
    "xhtml": "html",
}
OTHER_NAMES |= dict.fromkeys(("conllu", "conllup", "conll03", "iob", "iob2", "bio", "bioes", "bmes"), "conll")
OTHER_NAMES |= {"wet": "warc"}
BY_ALIAS = {name: name for name in FORMATS} | OTHER_NAMES

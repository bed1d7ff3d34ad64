import json
import re
import shlex
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tok
from helpers.support import ids_in, jsonl, read, run, stories, use_blocks_of, write

NEWS = [{"title": f"Day {n}", "text": text, "n": n, "site": "s" * 50} for n, text in enumerate(stories(60))]
COMPOSE = {"text": "/{title}\n\\n {{{text}}}"}
FLAG = r"text=/{title}\n\\n {{{text}}}"
TEXTS = [f"/{record['title']}\n\\n {{{record['text']}}}" for record in NEWS]
QA = [
    {"context": f"The net {n}", "question": "Torn?", "answers": ["Yes.", "No."], "answer": "?", "id": n}
    for n in range(5)
]
QA_COMPOSE = {"prompt": "{context}\n\nQ: {question}", "completion": "{answers.0}"}


@pytest.fixture(autouse=True)
def _corpora(_own_folder):
    write("news.jsonl", jsonl(NEWS))
    write("joined.jsonl", jsonl(TEXTS))


def test_a_bare_shard_reads_as_vocab_did_and_both_equal_a_corpus_joined_beforehand():
    tok.learn_vocab("news.jsonl", size=300, compose=COMPOSE, out="tok-out/vocab")
    tok.learn_vocab("joined.jsonl", size=300, out="twin")
    assert Path("tok-out/vocab/tokenizer.json").read_bytes() == Path("twin/tokenizer.json").read_bytes()
    run("shard")
    tok.shard("joined.jsonl", "twin", out="twin-shards")
    assert ids_in("tok-out/shards") == ids_in("twin-shards")
    assert run("encode", "news.jsonl", "--compose", FLAG).stdout == run("encode", "joined.jsonl").stdout


def test_compare_measures_the_composed_text(vocab):
    (composed,) = tok.compare(vocab, "news.jsonl", compose=COMPOSE).results
    (joined,) = tok.compare(vocab, "joined.jsonl").results
    assert composed.bytes_per_token == joined.bytes_per_token


def test_a_rerun_knows_the_templates_in_any_form_and_order(vocab):
    options = {"out": "s", "keep": "label"}
    tok.shard("news.jsonl", vocab, compose=COMPOSE | {"label": "{n}"}, **options)
    assert tok.shard("news.jsonl", vocab, compose=["label={n}", FLAG], **options).shards_reused == 1
    refused = run("shard", "news.jsonl", "--vocab", vocab, "-o", "s", "--keep", "label", status=1)
    assert f"made with --compose 'label={{n}}' --compose '{FLAG}'" in " ".join(refused.stderr.split())


def test_the_advice_for_a_stale_folder_makes_it_again(vocab):
    tok.shard("news.jsonl", vocab, out="s", compose=COMPOSE)
    write("news.jsonl", jsonl(NEWS[:7]))
    warning = run("pack", "s", "-o", "p", "--seq-len", 32).stderr
    _, *words = shlex.split(re.search(r"`(tok shard --force.*?)`", warning, re.S)[1])
    run(*words)
    assert ids_in("s") == [list(tok.load_vocab(vocab).encode(text)) for text in TEXTS[:7]]


def test_shards_are_not_reused_once_a_tables_columns_have_swapped_names(vocab):
    tok.shard(write("a.csv", "a,b\nnet,sailor\n"), vocab, out="s", compose="text={a} {b}")
    tok.shard(write("a.csv", "b,a\nnet,sailor\n"), vocab, out="s", compose="text={a} {b}", force=True)
    assert ids_in("s") == [list(tok.load_vocab(vocab).encode("sailor net"))]


@pytest.mark.parametrize("kind", ["jsonl", "parquet", "records"])
def test_clean_judges_the_composed_text_and_stores_the_records_as_they_came(kind, monkeypatch):
    use_blocks_of(monkeypatch, 900)
    records = [*NEWS, NEWS[1] | {"n": 99}, NEWS[1] | {"title": "Another"}]
    write("a.jsonl", jsonl(records))
    pq.write_table(pa.Table.from_pylist(records), "a.parquet")
    corpus = records if kind == "records" else f"a.{kind}"
    tok.clean(corpus, out="c", compose=COMPOSE | {"rank": "{n}"}, where=["rank > 0", "site != x"])
    (file,) = Path("c").glob("part*")
    stored = pq.read_table(file).to_pylist() if kind == "parquet" else map(json.loads, file.open())
    assert list(stored) == [*NEWS[1:], records[-1]]


def test_the_hint_after_clean_composes_what_is_read_again():
    write("a.csv", 'q,answers,n\nWhy?,"[""So.""]",1\nWhy?,"[""So.""]",2\n')
    flags = ["--compose", r"doc={q}\n{answers.0}", "--compose", "rank={n}", "--where", "rank > 0"]
    done = run("clean", "a.csv", "-o", "c", *flags)
    _, command, *words = shlex.split((done.stdout + done.stderr).partition("Next: ")[2].splitlines()[0])
    assert command == "vocab"
    assert run("cat", *words).stdout == '{"doc":"Why?\\nSo."}\n'
    done = run("clean", "a.csv", "-o", "d", "--compose", "text={q} https://host/find?n={n}")
    assert "the same --compose" in done.stdout + done.stderr


def test_clean_keeps_both_sides_of_paired_files():
    fields = [f"en={write('a.en', 'one')}", f"pt={write('a.pt', 'um')}"]
    tok.clean(field=fields, out="c", compose="text={en} {pt}")
    assert read("c", field=["en", "pt"]) == [("one", "um")]


def test_cleaned_conversations_are_compared_as_composed_and_the_hint_repeats_the_templates():
    write("qa.jsonl", jsonl([*QA, QA[0] | {"id": 9}, QA[0] | {"answers": ["Maybe."]}]))
    done = run(
        "clean", "qa.jsonl", "-o", "c", "--compose", "prompt={context}", "--compose", "completion={answers.0}"
    )
    said = " ".join((done.stdout + done.stderr).split())
    assert "kept 6 of 7" in said
    assert "--chat and --compose 'completion={answers.0}' --compose 'prompt={context}'" in said


@pytest.fixture
def chat():
    tok.learn_vocab(
        "joined.jsonl", model="bpe", size=400, reserved_tokens=["<|im_start|>", "<|im_end|>"], out="v"
    )

    def shard(corpus, out, **options):
        quiet = {"progress": lambda event: None}
        return tok.shard(corpus, "v", out=out, chat=True, chat_template="chatml", **quiet, **options)

    return shard


@pytest.mark.parametrize("kind", ["jsonl", "table", "iterator"])
def test_a_conversation_is_made_of_the_composed_fields_and_not_of_their_sources(kind, chat):
    chat([{"prompt": f"{r['context']}\n\nQ: Torn?", "completion": "Yes."} for r in QA], "twin")
    corpora = {"jsonl": write("qa.jsonl", jsonl(QA)), "table": pa.Table.from_pylist(QA), "iterator": iter(QA)}
    result = chat(corpora[kind], "s", compose=QA_COMPOSE | {"spare": "{question}"})
    assert ids_in("s") == ids_in("twin")
    assert result.account["unread"] == ["answer", "answers.1", "id", "spare"]


def test_a_lone_field_renames_messages_and_parts_of_messages_make_a_new_conversation(chat):
    turns = [{"role": "user", "content": "Torn?"}, {"role": "assistant", "content": "Yes."}]
    chat([{"messages": turns}], "twin")
    records = [{"data": {"turns": turns, "ok": True}}, {"data": {"turns": [], "ok": False}}]
    result = chat(records, "s", compose={"messages": "{data.turns}", "ok": "{data.ok}"}, where="ok == true")
    assert ids_in("s") == ids_in("twin") and "unread" not in result.account
    backwards = [{"messages": [turns[0] | {"content": "Yes."}, turns[1] | {"content": "Torn?"}]}]
    chat(backwards, "t", compose={"prompt": "{messages.1.content}", "completion": "{messages.0.content}"})
    assert ids_in("t") == ids_in("twin")

"""`tok vocab --extend` and `--prune` against what people do by hand, with every tenth document held out.

The text is the part of the `languages` corpus that is in one script. `tokenizers` encodes with every rival, and
with tok's results too.
"""

import collections
import heapq
import itertools
import json
import re
from collections.abc import Iterable

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

import tok
from benchmarks.harness import MULTILINGUAL, Results, corpus, run, speed_up, tok_command, tokenizer
from benchmarks.vocabularies import vocabulary

SCRIPTS = {"Cyrillic": "[\u0400-\u04ff]", "Chinese and Japanese": "[\u3040-\u30ff\u4e00-\u9fff]"}
EXTENDED = ("SmolLM2", "SmolLM3", "Mistral")
PRUNED = ("SmolLM3", "Mistral", "XLM-R", "mBERT")
ADD = 4000
TIMED_SIZE = 32_768  # the smaller of those that `learn_bpe` learns

Pair = tuple[str, str]


def measure(results: Results) -> None:
    extending = results.tables["Extending by 4,000 pieces, in bytes for each held-out token"] = [
        ["script", "vocabulary", "before", "tok", "plain merging", "appending"]
    ]
    pruning = results.tables["Pruning to half, in bytes for each held-out token"] = [
        ["script", "vocabulary", "before", "tok", "the lowest ids"]
    ]
    for script, letters in SCRIPTS.items():
        train, held = texts_in(letters)
        size = sum(len(text.encode()) for text in held)
        for name in EXTENDED:
            tokens = extend(name, train, held)
            extending.append([script, name, *(f"{size / n:.2f}" if n else "" for n in tokens)])
            _, ours, plain, appended = tokens
            case = f"{name}, {script}"
            results.target(f"fewer tokens than plain merging, {case}", 1 - ours / plain, -0.005, 0.02, "%")
            if name == "SmolLM2":
                results.target(f"fewer tokens than appending, {case}", 1 - ours / appended, 0.15, 0.25, "%")
        for name in PRUNED:
            tokens = prune(name, train, held)
            pruning.append([script, name, *(f"{size / n:.2f}" for n in tokens)])
            _, ours, lowest = tokens
            results.target(
                f"fewer tokens than the lowest ids, {name}, {script}", 1 - ours / lowest, 0, 0.05, "%"
            )
    measure_time(results)


def measure_time(results: Results) -> None:
    learning = tok_command("vocab", corpus("languages"), "--model", "bpe", "--size", TIMED_SIZE, "-o", "v")
    for name in EXTENDED:
        extending = tok_command(
            "vocab", corpus("languages"), "--extend", vocabulary(name), "--add", ADD, "-o", "v"
        )
        ratio = speed_up(lambda: run(learning).seconds, lambda command=extending: run(command).seconds, 9)
        results.target(f"time to extend {name}, against learning BPE", ratio, 1.5, 1, "×", lower=True)


def texts_in(letters: str) -> tuple[list[str], list[str]]:
    """Return the documents to learn from and those held out, of all that have a third in these letters."""
    with corpus("languages").open() as lines:
        texts = (json.loads(line)["text"] for line in lines)
        chosen = [text for text in texts if 3 * len(re.findall(letters, text)) > len(text)]
    return [text for number, text in enumerate(chosen) if number % 10], chosen[::10]


def count_tokens(whole: dict, texts: list[str]) -> int:
    encoder = Tokenizer.from_str(json.dumps(whole))
    return sum(len(one.ids) for one in encoder.encode_batch_fast(texts, add_special_tokens=False))


def with_more(whole: dict, pieces: Iterable[str], merges: Iterable[Pair]) -> dict:
    model = whole["model"]
    listed = dict.fromkeys([*sorted(model["vocab"], key=model["vocab"].get), *pieces])
    old = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
    vocab = {piece: index for index, piece in enumerate(listed)}
    return whole | {"model": model | {"vocab": vocab, "merges": [*old, *merges]}}


def extend(name: str, train: list[str], held: list[str]) -> tuple[int, int, int, int]:
    """Return the held-out tokens before, with tok, with plain merging, and with appending, or 0 for the last."""
    whole = json.loads(vocabulary(name).read_bytes())
    ours = tok.learn_vocab(train, extend=vocabulary(name), add=ADD)
    plain = merged_on(whole, train)
    assert len(ours) - len(tok.load_vocab(vocabulary(name))) == ADD
    assert len(plain["model"]["vocab"]) - len(whole["model"]["vocab"]) == ADD
    before, after, merged = (count_tokens(one, held) for one in (whole, json.loads(ours.source), plain))
    is_bytes = not whole["model"].get("byte_fallback")
    return before, after, merged, count_tokens(appended(whole, train), held) if is_bytes else 0


def merged_on(whole: dict, texts: list[str]) -> dict:
    """Add the commonest pair, or the character that saves most, again and again."""
    encoder, known = Tokenizer.from_str(json.dumps(whole)), whole["model"]["vocab"]
    has_fallback = whole["model"].get("byte_fallback")
    if has_fallback:  # it has no words of its own, so they are cut as SentencePiece's trainer cuts them
        words = (
            w.replace(" ", "▁") for text in texts for w in re.findall(r" ?[^\W\d_]+| ?[^\w\s]+", f" {text}")
        )
    else:
        words = (word for text in texts for word, _ in encoder.pre_tokenizer.pre_tokenize_str(text))
    counts, savings = collections.Counter(words), collections.Counter()
    for word, count in counts.items() if has_fallback else ():
        for character in word:
            savings[character,] += 0 if character in known else count * (len(character.encode()) - 1)
    characters = [character for (character,) in +savings]
    model = Tokenizer.from_str(json.dumps(with_more(whole, characters, []))).model
    splits = {word: [token.value for token in model.tokenize(word)] for word in counts}

    places = collections.defaultdict(set)
    for word, tokens in splits.items():
        for pair in itertools.pairwise(tokens):
            savings[pair] += counts[word]
            places[pair].add(word)
    heap, steps = [(-saving, len(step), step) for step, saving in savings.items()], []
    heapq.heapify(heap)
    while len(steps) < ADD:
        promised, _, step = heapq.heappop(heap)
        if -promised != savings[step] or "".join(step) in known:
            continue
        steps.append(step)
        changes = collections.Counter()
        for word in places.pop(step, ()):
            before = splits[word]
            splits[word] = joined(before, step)
            for pair in itertools.pairwise(before):
                changes[pair] -= counts[word]
            for pair in itertools.pairwise(splits[word]):
                changes[pair] += counts[word]
                places[pair].add(word)
        savings.update(changes)
        for pair in filter(changes.get, changes):
            heapq.heappush(heap, (-savings[pair], 2, pair))
    return with_more(whole, map("".join, steps), (step for step in steps if len(step) == 2))


def joined(tokens: list[str], pair: Pair) -> list[str]:
    result = []
    for token in tokens:
        if result and (result[-1], token) == pair:
            result[-1] += token
        else:
            result.append(token)
    return result


def appended(whole: dict, texts: list[str]) -> dict:
    """Learn a vocabulary apart, and add its first pieces that are new, with their merges."""
    apart, known = Tokenizer(models.BPE()), whole["model"]["vocab"]
    apart.pre_tokenizer = Tokenizer.from_str(json.dumps(whole)).pre_tokenizer
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    apart.train_from_iterator(
        texts, trainers.BpeTrainer(vocab_size=5 * ADD, initial_alphabet=alphabet, show_progress=False)
    )
    merges = [pair for pair in json.loads(apart.to_str())["model"]["merges"] if "".join(pair) not in known][
        :ADD
    ]
    return with_more(whole, map("".join, merges), merges)


def prune(name: str, train: list[str], held: list[str]) -> tuple[int, int, int]:
    """Return the held-out tokens before, with tok, and with the lowest ids."""
    path = tokenizer(MULTILINGUAL) if name == "mBERT" else vocabulary(name)
    old = tok.load_vocab(path)
    ours = tok.learn_vocab(train, len(old) // 2, prune=path)
    whole = json.loads(old.source)
    # The alphabet and the added tokens stay for both, or else the rival would turn whole words into one unknown.
    added = {token["content"] for token in whole["added_tokens"]}
    prefix = "##" if name == "mBERT" else ""
    in_order = sorted(
        old.pieces, key=lambda piece: piece not in added and len(piece.removeprefix(prefix)) > 1
    )
    lowest = with_only(whole, set(in_order[: len(ours)]))
    return tuple(count_tokens(one, held) for one in (whole, json.loads(ours.source), lowest))


def with_only(whole: dict, pieces: set[str]) -> dict:
    model = dict(whole["model"])
    if isinstance(model["vocab"], list):
        model["vocab"] = [entry for entry in model["vocab"] if entry[0] in pieces]
    else:
        model["vocab"] = {piece: index for piece, index in model["vocab"].items() if piece in pieces}
    if "merges" in model:
        model["merges"] = [pair for pair in model["merges"] if {*pair, "".join(pair)} <= pieces]
    return whole | {"model": model}

"""The rules of quality, as plainly as they can be written."""

import collections
import functools
import itertools
import operator
import re
import string
import unicodedata

SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
TERMINAL = ".!?。！？؟۔।"
QUOTES = "'\"`´‘’‚“”„«»「」『』（）【】《》"
EDGES = TERMINAL[1:] + QUOTES + ",:;()[]{}<>_#*&…–—¿¡·、，：；"
PUNCTUATION = string.punctuation + EDGES
ABBREVIATION = "[a-z]|Mrs?|Ms|Dr|Prof|St|Jr|Inc|Ltd|Co|Corp|vs|[Ee][.]g|[Ii][.]e|[ap][.]m"
ABBREVIATION += "|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec"
POLICY = "terms of use|privacy policy|cookie policy|uses cookies|use of cookies|use cookies"
STOP_WORDS = {"the", "be", "to", "of", "and", "that", "have", "with"}

UNSPACED = "[\u0e00-\u109f\u1200-\u139f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
UNSPACED += "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"

# These three are matched against a text's `shape`.
EDGE = f"[{re.escape(EDGES)}©]"
PREFIX = rf"{EDGE}|[%=$§]|\+(?!0)|\.\.+"
SUFFIX = rf"({EDGE}|(?<=0)[+%$]|\.\.+|(?<=[ax0%+\-{re.escape(EDGES)}])\.|(?<=[Ax]A)\.)\Z"
INFIX = (
    rf"[©´…]|\.\.+|(?<=0)[-+*^](?=[0-])|(?<=[ax{QUOTES}])\.(?=[Ax{QUOTES}])|(?<=[aAx]),(?=[aAx])"
    r"|(?<=[aAx0])(-{1,3}|[~:<>=/–—])(?=[aAx])"
)
CONTRACTION = r"(?<=.)(n['’]t|['’](s|S|m|d|re|ve|ll))\Z"
ADDRESS = r"(?a)([\w.@-]*://)?+[\w.@-]*[\w@-]\.[a-z]{2,}([/?#:].*)?"


def shape(text):
    """Return the text with a, A or x for a small, capital or caseless letter, 0 for a digit and © for a symbol."""

    def stand_in(character):
        category = unicodedata.category(character)
        if category[0] == "S" and not character.isascii() and character not in EDGES:
            return "©"
        letters = {"Ll": "a", "Lu": "A", "Lt": "A", "Lm": "x", "Lo": "x"}
        return "0" if character in string.digits else letters.get(category, character)

    return "".join(map(stand_in, text))


def between_spaces(text):
    return re.findall(f"[^{SPACE}]+", text)


@functools.lru_cache(10_000)
def split(run):
    front, back = [], []
    while found := re.match(PREFIX, shape(run)):
        front.append(run[: found.end()])
        run = run[found.end() :]
    while not re.fullmatch(f"({ABBREVIATION})[.]", run) and (
        found := re.search(SUFFIX, shape(run)) or re.search(CONTRACTION, run)
    ):
        back.insert(0, run[found.start() :])
        run = run[: found.start()]
    infixes = () if re.fullmatch(ADDRESS, run) else re.finditer(INFIX, shape(run))
    cuts = [0, *(cut for found in infixes for cut in found.span()), len(run)]
    return [*front, *(run[start:end] for start, end in itertools.pairwise(cuts) if start < end), *back]


def words_of(text):
    return [word for run in between_spaces(text) for word in split(run)]


def count_sentences(line):
    kinds = "".join(
        "." if word in [*TERMINAL] else "w" if word.strip(PUNCTUATION) else "," for word in words_of(line)
    )
    return bool(kinds) + len(re.findall(r"\.,*w", kinds))


def share(count, whole):
    return count / whole if whole else None


def copies(parts):
    return [part for place, part in enumerate(parts) if part in parts[:place]]


def top_characters(words, n):
    counts = collections.Counter(" ".join(words[at : at + n]) for at in range(len(words) - n + 1))
    return next((len(ngram) * count for ngram, count in counts.most_common(1) if count > 1), 0)


def duplicate_characters(words, n):
    seen, characters, at = set(), 0, 0
    while len(ngram := tuple(words[at : at + n])) == n:
        characters += len("".join(ngram)) * (ngram in seen)
        at += n if ngram in seen else 1
        seen.add(ngram)
    return characters


def gopher(text):
    """Yield each rule's name and what it measures."""
    paragraphs, full_lines = re.split("\n\n+", text.strip(SPACE)), re.findall("[^\n]+", text)
    for kind, parts in (("paragraph", paragraphs), ("line", full_lines)):
        yield f"max_duplicate_{kind}s", share(len(copies(parts)), len(parts))
        yield f"max_duplicate_{kind}_chars", share(len("".join(copies(parts))), len(text))
    words = words_of(text)
    for n in range(2, 5):
        yield f"max_top_{n}gram", share(top_characters(words, n), len(text))
    for n in range(5, 11):
        yield f"max_duplicate_{n}grams", share(duplicate_characters(words, n), len(text))
    proper = [word for word in words if word.strip(PUNCTUATION)]
    yield from (("min_words", len(proper)), ("max_words", len(proper)))
    mean = share(len("".join(proper)), len(proper))
    yield from (("min_mean_word_length", mean), ("max_mean_word_length", mean))
    yield "max_hashes", share(text.count("#"), len(words))
    yield "max_ellipses", share(text.count("...") + text.count("…"), len(words))
    lines = [line.strip(SPACE) for line in re.findall(".*\n|.+", text)]
    yield "max_bullet_lines", share(sum(line.startswith(("•", "-")) for line in lines), len(lines))
    yield "max_ellipsis_lines", share(sum(line.endswith(("...", "…")) for line in lines), len(lines))
    yield "min_letter_words", share(sum(any(map(str.isalpha, word)) for word in words), len(words))
    yield "min_stop_words", len(STOP_WORDS & set(words))


def c4(text, thresholds):
    """Return the edited text, the bytes that each rule cut, each removed line with its rule, and the measures."""
    kept, cut, removed, measures = "", collections.Counter(), [], collections.Counter()
    for whole in re.findall(".*\n|.+", text):
        if not (line := whole.strip(SPACE)):
            kept += "" if "white_space" in thresholds else whole
            continue
        edited = re.sub(r"\[([0-9]*|edit|citation needed)]", "", line) if "citations" in thresholds else line
        runs, has_spaces = between_spaces(line), not re.search(UNSPACED, line)
        tests = {
            "max_word_length": has_spaces and max(map(len, runs)) > thresholds.get("max_word_length", 0),
            "end_punctuation": has_spaces
            and not (edited.endswith((*TERMINAL, '"', "'")) and edited[-3:] != "..."),
            "min_line_words": has_spaces and len(runs) < thresholds.get("min_line_words", 0),
            "javascript": re.search("(?ai)javascript", edited),
            "policy": re.search(f"(?ai){POLICY}", edited),
        }
        rule = next((name for name, fails in tests.items() if fails and name in thresholds), None)
        measures["lorem_ipsum"] += rule in (None, "javascript", "policy") and bool(
            re.search("(?ai)lorem ipsum", edited)
        )
        measures["curly_bracket"] += rule in (None, "policy") and "{" in edited
        if rule:
            removed.append((line, rule))
            cut[rule] += len(whole.encode())
            continue
        cut["citations"] += len(line) - len(edited)
        measures.update(min_sentences=count_sentences(edited), min_lines=bool(edited.strip(SPACE)))
        kept += edited + "\n" if "white_space" in thresholds else whole.replace(line, edited, 1)
    if "white_space" in thresholds:
        kept = kept.strip(SPACE)
        cut["white_space"] = len(text.encode()) - len(kept.encode()) - cut.total()
    names = ("lorem_ipsum", "curly_bracket", "min_sentences", "min_lines")
    return kept, +cut, removed, [(name, measures[name]) for name in names]


def fineweb(text):
    lines = [line for line in text.split("\n") if line.strip(SPACE)]
    yield "min_punctuated_lines", share(sum(line.strip(SPACE)[-1] in TERMINAL for line in lines), len(lines))
    yield "max_short_lines", share(sum(len(line) <= 30 for line in lines), len(lines))
    yield "max_duplicate_chars", share(len("".join(copies(lines))), len(text.replace("\n", "")))
    yield "max_line_breaks", share(text.count("\n"), len(words_of(text)))


def measures_of(text, thresholds):
    edited, _, _, measures = c4(text, thresholds)
    return dict([*gopher(text.replace("\r\n", "\n")), *measures, *fineweb(edited.replace("\r\n", "\n"))])


def first_failure(measures, thresholds):
    """Return the first rule that fails and its value, or None."""
    for name, value in measures.items():
        is_past = operator.lt if name.startswith("min_") else operator.gt
        if name in thresholds and value is not None and is_past(value, thresholds[name]):
            return name, value
    return None

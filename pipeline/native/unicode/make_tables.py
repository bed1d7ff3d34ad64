"""Print tables.inc, by asking `tokenizers` 0.23 what it does with every code point.

    python pipeline/native/unicode/make_tables.py > pipeline/native/unicode/tables.inc

That library mixes several versions of Unicode, so no published table would give its ids.
"""

import itertools
import struct
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping

import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
HANGUL = range(0xAC00, 0xD7A4)  # composed and decomposed by arithmetic in the core
nfd = normalizers.NFD().normalize_str
nfc = normalizers.NFC().normalize_str


def table(kind: str, name: str, rows: Iterable[Iterable[int]]) -> None:
    cells = " ".join("{" + ",".join(f"0x{value:X}" for value in row) + "}," for row in rows)
    print(f"inline constexpr {kind} {name}[] = {{\n{textwrap.fill(cells, 110)}\n}};")


def ranges(name: str, holds: Callable[[str], object]) -> None:
    codes = [ord(c) for c in CHARACTERS if holds(c)]
    runs = (list(run) for _, run in itertools.groupby(enumerate(codes), lambda pair: pair[1] - pair[0]))
    table("Range", name, ((run[0][1], run[-1][1]) for run in runs))


def mapping(name: str, change: Callable[[str], str]) -> None:
    changed = (c for c in CHARACTERS if ord(c) not in HANGUL and change(c) != c)
    table("Mapping", name, (map(ord, (c + change(c)).ljust(5, "\0")) for c in changed))


def bert() -> None:
    def step(name: str) -> Callable[[str], str]:
        off = {"clean_text": False, "handle_chinese_chars": False, "strip_accents": False, "lowercase": False}
        return normalizers.BertNormalizer(**off | {name: True}).normalize_str

    clean, chinese, strip = step("clean_text"), step("handle_chinese_chars"), step("strip_accents")
    split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    ranges("kDeletedRanges", lambda c: clean(c) == "")
    ranges("kSpaceRanges", lambda c: len(split(f"a{c}a")) == 2)
    ranges("kPunctuationRanges", lambda c: len(split(f"a{c}a")) == 3)
    ranges("kChineseRanges", lambda c: chinese(c) != c)
    ranges("kAccentRanges", lambda c: nfd(c) == c and strip(c) == "")
    mapping("kLowerCases", step("lowercase"))


def normal_forms() -> None:
    def is_reordered(c: str) -> bool:  # against the highest and the lowest combining class
        return nfd(c) == c and any(nfd(pair) != pair for pair in ("\u0345" + c, c + "\u0334"))

    mapping("kDecompositions", nfd)
    classes = ((ord(c), unicodedata.combining(c)) for c in CHARACTERS if is_reordered(c))
    table("Combining", "kCombiningClasses", classes)
    ranges("kNeverComposedRanges", lambda c: nfc(c) != c)
    compositions = []
    for c in CHARACTERS:
        if ord(c) not in HANGUL and nfd(c) != c and nfc(c) == c:
            first, second = (int(part, 16) for part in unicodedata.decomposition(c).split())
            compositions.append((first, second, ord(c)))
    table("Composition", "kCompositions", sorted(compositions))


def regex_classes() -> None:
    everything = "".join(CHARACTERS)
    patterns = {
        "kUpperRanges": r"\p{Lu}\p{Lt}",
        "kLowerRanges": r"\p{Ll}",
        "kCaselessRanges": r"\p{Lm}\p{Lo}",
        "kMarkRanges": r"\p{M}",
        "kNumberRanges": r"\p{N}",
        "kSymbolRanges": r"\p{P}\p{S}",
    }
    for name, members in patterns.items():
        kept = normalizers.Replace(Regex(f"[^{members}]+"), "").normalize_str(everything)
        ranges(name, set(kept).__contains__)
    digits = pre_tokenizers.Digits(individual_digits=True).pre_tokenize_str
    ranges("kNumericRanges", lambda c: len(digits(f"a{c}a")) == 3)

    # An added token with `single_word` is not found beside a character of a word.
    tokenizer = Tokenizer(models.WordLevel({"unknown": 0}, "unknown"))
    tokenizer.add_tokens([AddedToken("xy", single_word=True, normalized=False)])
    encodings = tokenizer.encode_batch_fast([f"xy{c}" for c in CHARACTERS])
    in_words = {c for c, encoding in zip(CHARACTERS, encodings, strict=True) if encoding.ids == [0]}
    ranges("kWordRanges", in_words.__contains__)


def charsmap(replacements: Mapping[str, str]) -> bytes:
    """The table of a `Precompiled` normalizer: a double array, here with 256 units for each node."""
    values, offsets = b"", {}
    for key, value in replacements.items():
        offsets[key.encode()] = len(values)
        values += value.encode() + b"\0"
    prefixes = sorted({key[:size] for key in offsets for size in range(len(key) + 1)})
    block = {prefix: 256 * (index + 1) for index, prefix in enumerate(prefixes)}
    units = [0] * (256 * (len(prefixes) + 1))
    units[0] = block[b""] << 10
    for prefix in prefixes[1:]:
        place = block[prefix[:-1]] ^ prefix[-1]
        units[place] = (place ^ block[prefix]) << 10 | prefix[-1]
        if prefix in offsets:
            units[place] |= 1 << 8
            units[block[prefix]] = 1 << 31 | offsets[prefix]
    return struct.pack(f"<I{len(units)}I", 4 * len(units), *units) + values


def graphemes() -> None:
    """`Precompiled` replaces a short grapheme whole if it knows its first character. So where a known character
    starts a grapheme, an accent behind it vanishes, and elsewhere the accent stays."""
    accent, virama, zwj, consonant, picture = "\u0302", "\u094d", "\u200d", "\u0915", "\u2122"
    lead, vowel, tail = "\u1100", "\u1161", "\u11a8"
    normalizers_of = {
        known: normalizers.Precompiled(charsmap({known: "X"})).normalize_str
        for known in ("a", "\u0301", consonant, picture, lead, vowel, tail)
    }

    def joins(before: str, known: str) -> bool:
        normalized = normalizers_of[known](before + known + accent)
        return normalized.endswith(accent) or (normalized == "X" and bool(before))

    joining = {c for c in CHARACTERS if normalizers_of["a"]("a" + c) == "X"}
    prepends = {c for c in CHARACTERS if joins(c, "a")}

    def plain(holds: Callable[[str], bool]) -> Callable[[str], bool]:
        return lambda c: c not in joining and c not in prepends and holds(c)

    ranges("kJoiningRanges", joining.__contains__)
    ranges("kPrependRanges", prepends.__contains__)
    ranges("kControlRanges", plain(lambda c: not joins(c, "\u0301")))
    ranges("kHangulLeadRanges", plain(lambda c: joins(c, lead)))
    ranges("kTakesVowelRanges", plain(lambda c: joins(c, vowel)))
    ranges("kTakesTailRanges", plain(lambda c: joins(c, tail)))
    ranges("kPictureRanges", plain(lambda c: joins(c + zwj, picture)))
    ranges("kExtendsPictureRanges", lambda c: c in joining and joins(f"©{c}{zwj}", picture))
    ranges("kConsonantRanges", plain(lambda c: joins(c + virama, consonant)))
    ranges("kLinkerRanges", lambda c: c in joining and joins(f"\u0916{c}", consonant))
    ranges("kExtendsConjunctRanges", lambda c: c in joining and joins(f"\u0916{c}{virama}", consonant))


def main() -> None:
    assert tokenizers.__version__.startswith("0.23."), tokenizers.__version__
    print("// Generated by make_tables.py from the behaviour of tokenizers 0.23. Do not edit.")
    bert()
    normal_forms()
    regex_classes()
    graphemes()


if __name__ == "__main__":
    main()

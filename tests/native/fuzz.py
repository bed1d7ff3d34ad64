"""`make fuzz`: coverage-guided input for the core's byte-level code, held to its twins."""

import sys

import atheris

from helpers.support import use_core_from_environment

use_core_from_environment()

from test_adapting import check_fuzzed as check_adapting  # noqa: E402
from test_bpe_learner import check_fuzzed as check_bpe_learner  # noqa: E402
from test_chunk_counter import check_fuzzed as check_chunk_counter  # noqa: E402
from test_cleaning import check_fuzzed as check_cleaning  # noqa: E402
from test_dealing import check_fuzzed as check_dealing  # noqa: E402
from test_exact_ids import SETTINGS, words_of_core  # noqa: E402
from test_families import check_fuzzed as check_families  # noqa: E402
from test_kernels import check_bytes  # noqa: E402
from test_lines import check_fuzzed as check_lines  # noqa: E402
from test_markup import check_fuzzed as check_markup  # noqa: E402
from test_model_lists import check_fuzzed as check_model_lists  # noqa: E402
from test_quality import check_fuzzed as check_quality  # noqa: E402

from helpers.support import wordpiece  # noqa: E402
from twins import kernels as twins  # noqa: E402

LETTERS = [*map(chr, range(33, 0x500)), "中", "ᄒ", "ᅡ"]
VOCABS = [
    wordpiece([*LETTERS, *(f"##{c}" for c in LETTERS), "ab", "##abc"], normalizer) for normalizer in SETTINGS
]


def check(data):
    check_bytes(data)
    check_cleaning(data)
    check_lines(data)
    check_quality(data)
    check_dealing(data)
    check_families(data)
    check_markup(data)
    check_model_lists(b'{"model":{"vocab":' + data)
    check_bpe_learner(data)
    check_adapting(data)
    check_chunk_counter(data)
    setting = len(data) % len(SETTINGS)
    texts, normalizer, vocab = data.decode(errors="ignore").split("|"), SETTINGS[setting], VOCABS[setting]
    assert vocab.encode(texts) == [
        [i for w in twins.words(t, normalizer) for i in twins.match(w, vocab.ids)] for t in texts
    ]
    assert words_of_core(texts, normalizer)[0] == list(twins.count(texts, normalizer, 100))


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()

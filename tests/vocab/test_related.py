"""Two vocabularies are related by what their tokenizer.json files hold."""

import itertools
import json

import pytest

import tok
from helpers.conversations import chat_vocab
from helpers.related import edited, extended, narrow, pruned
from helpers.support import stories
from tok.vocab.related import extends, largest_of
from tok.vocab.vocabulary import definition_of

MERGES = [["q", "z"], ["qz", "q"]]


def is_extension(new, old):
    return extends(definition_of(new).file, definition_of(old).file)


def largest(*vocabs):
    return largest_of({f"f{n}": definition_of(vocab) for n, vocab in enumerate(vocabs)}, "differ")


def test_more_merges_and_special_tokens_extend_a_vocabulary_however_the_file_is_written():
    def respell(spec):
        spec["model"]["merges"] = [" ".join(merge) for merge in spec["model"]["merges"]]
        del spec["model"]["ignore_merges"], spec["model"]["type"]

    old = chat_vocab()  # two of its added tokens lie after the model's pieces
    new = extended(old, merges=MERGES, special=["<new>"], change=None)
    assert is_extension(new, old) and not is_extension(old, new)
    assert is_extension(new, edited(old, respell))


def swap_two_ids(spec):
    ids = spec["model"]["vocab"]
    ids["a"], ids["b"] = ids["b"], ids["a"]


@pytest.mark.parametrize(
    "edit",
    [
        swap_two_ids,
        lambda spec: spec["model"]["merges"].reverse(),
        lambda spec: spec["model"]["merges"].pop(5),
        lambda spec: spec["model"].update(ignore_merges=True),
        lambda spec: spec.update(normalizer={"type": "Lowercase"}),
        lambda spec: spec["pre_tokenizer"].update(add_prefix_space=True),
        lambda spec: spec.update(decoder=None),
        lambda spec: spec["added_tokens"].pop(3),
        lambda spec: spec["added_tokens"][3].update(special=False),
        lambda spec: spec["added_tokens"].append({"id": spec["model"]["vocab"]["a"], "content": "a"}),
    ],
)
def test_any_other_change_is_refused_whatever_old_ids_json_says(edit):
    new = edited(extended(chat_vocab(), merges=MERGES), edit)
    new = edited(chat_vocab(), lambda spec: spec.update(json.loads(new.source)), "extend")
    with pytest.raises(tok.TokError, match="f0 and f1 differ: "):
        largest(chat_vocab(), new)


def test_the_last_of_a_chain_is_chosen_in_any_order():
    once = extended(narrow(), ["x"])
    twice = extended(once, ["y"])
    for count in (2, 3):
        for vocabs in itertools.permutations([narrow(), once, twice], count):
            assert largest(*vocabs).file.checksum == max(vocabs, key=len).checksum


def test_two_extensions_of_one_vocabulary_clash():
    reason = "two extensions of one vocabulary, and their new ids clash, as id 77 is 'y' in one and 'z' in"
    with pytest.raises(tok.TokError, match=reason):
        largest(extended(narrow(), ["x", "y"]), extended(narrow(), ["x", "z", "y"]))
    bare = [extended(narrow(), pieces, change=None) for pieces in (["x", "y"], ["x", "z", "y"])]
    for vocabs in itertools.permutations([narrow(), *bare]):
        with pytest.raises(tok.TokError, match=reason):
            largest(*vocabs)


@pytest.mark.parametrize("dropped", [["w3"], ["w69", "##a"]], ids=["renumbered", "the lowest ids"])
def test_a_pruned_vocabulary_is_refused_beside_its_old_one(dropped):
    small = pruned(narrow(), dropped)
    with pytest.raises(
        tok.TokError, match=r"(?s)of f1 was pruned from that of f0.*Shard the text of f0 again"
    ):
        largest(narrow(), small)
    with pytest.raises(tok.TokError, match="of f0 was pruned from that of f2"):
        largest(small, extended(narrow(), ["x"]), narrow())
    with pytest.raises(tok.TokError, match="of f0 was pruned from the one that was extended for f1"):
        largest(small, extended(narrow(), ["x"]))
    assert largest(small, extended(small, ["x"])).file.size == len(small) + 1


@pytest.mark.parametrize(
    "base", [narrow(), chat_vocab("bytes"), chat_vocab("spaces")], ids=["WordPiece", "bytes", "spaces"]
)
def test_what_tok_vocab_extends_is_related_and_what_it_prunes_is_not(base):
    once = tok.learn_vocab(stories(50), extend=base, add=90, reserved_tokens=["<new>"])
    twice = tok.learn_vocab(stories(50), extend=once, add=20)
    assert largest(base, twice, once).file.checksum == twice.checksum
    with pytest.raises(tok.TokError, match="of f1 was pruned from that of f0"):
        largest(twice, tok.learn_vocab(stories(50), prune=twice, size=len(twice) - 9))

"""`tok.adapt_model`, on tiny random models of many architectures and on SmolLM2."""

import copy
import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest

import tok
from helpers.architectures import VOCABULARY, tiny_config, tiny_model
from helpers.published import published, spanish
from helpers.support import ROOT, SAMPLE, wordpiece
from helpers.tiny_models import tiny_llama
from tok.vocab.files.old_ids import OLD_IDS, OldIds
from tok.vocab.vocabulary import definition_of, pieces_checksum, vocab_of

pytestmark = pytest.mark.slow
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SPANISH = SAMPLE / "translation/train.es"
TEXT = [30, 41, 52, 97, 33, 64, 98, 35]
NEW_PIECES = [[5, 9], [40, 41, 40], [7], [100, 6, 77, 31]]
PRUNED = range(80, 95)
CLASSES = [
    "LlamaForCausalLM",
    "GPT2LMHeadModel",
    "GPTNeoXForCausalLM",
    "PhiForCausalLM",  # a head with a bias
    "Gemma3ForConditionalGeneration",  # scaled embeddings, and a nested config
    "Gemma4ForCausalLM",  # embeddings for each layer
    "MambaForCausalLM",
    "BertForMaskedLM",
    "ModernBertForMaskedLM",
    "XLMRobertaForMaskedLM",
    "MobileBertForMaskedLM",  # a head whose ids run along its second axis
    "XLMWithLMHeadModel",  # its own names for the size and the ids
    "T5ForConditionalGeneration",
    "BartForConditionalGeneration",
    "MarianMTModel",
]


def vocab_with(change, old_ids, old_size=VOCABULARY, old_checksum="old"):
    vocab = wordpiece([f"w{number}" for number in range(len(old_ids) - 5)])
    files = {OLD_IDS: OldIds(change, "the-old-one", old_checksum, old_size, old_ids).encoded()}
    return vocab_of(dataclasses.replace(definition_of(vocab), side_files=files))


def extended(old_size=VOCABULARY, new=NEW_PIECES, **more):
    return vocab_with("extend", [[old] for old in range(old_size)] + new, old_size, **more)


def kept_ids(old_size=VOCABULARY, without=PRUNED):
    return [old for old in range(old_size) if old not in without]


def pruned(old_size=VOCABULARY, without=PRUNED):
    return vocab_with("prune", [[old] for old in kept_ids(old_size, without)], old_size)


def model_of(name, **settings):
    import transformers

    kind = getattr(transformers, name)
    config = tiny_config(kind.config_class, **settings)
    config.tie_word_embeddings = settings.get("tie_word_embeddings", True)
    return tiny_model(kind, config).eval()


def output_of(model, ids):
    import torch

    inputs = {"input_ids": torch.tensor([ids])}
    if model.config.is_encoder_decoder:
        inputs["labels"] = inputs["input_ids"]  # so the decoder starts with the config's token
    with torch.no_grad():
        output = model(**inputs)
    return (output.logits if "logits" in output else output.last_hidden_state)[0].numpy()


def reloaded(model):
    model.save_pretrained("model")
    return type(model).from_pretrained("model", attn_implementation="eager")


def check_refused(model, vocab, cause):
    def state():
        tensors = {name: value.tolist() for name, value in model.state_dict().items() if not value.is_meta}
        return tensors, repr(model), model.config.to_dict(), repr(getattr(model, "generation_config", None))

    before = state()
    with pytest.raises(tok.TokError, match=cause):
        tok.adapt_model(model, vocab)
    assert state() == before


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("name", CLASSES)
def test_old_pieces_keep_their_logits_and_a_saved_model_is_the_same(name, tied):
    start = {"decoder_start_token_id": 110} if name.startswith(("T5", "Bart", "Marian")) else {}
    original = model_of(name, tie_word_embeddings=tied, **start)
    before = output_of(original, TEXT)
    for vocab, kept in ((extended(), kept_ids(without=())), (pruned(), kept_ids())):
        model, text = copy.deepcopy(original), [kept.index(old) for old in TEXT]
        tok.adapt_model(model, vocab)
        after = output_of(model, text)
        assert after.shape[-1] == len(vocab)
        assert np.allclose(after[:, : len(kept)], before[:, kept], atol=1e-5)
        assert len(list(model.parameters())) == len(list(original.parameters()))  # so ties still hold
        again, last = reloaded(model), [*text, len(vocab) - 1]
        assert repr(again) == repr(model)
        assert np.allclose(output_of(again, last), output_of(model, last), atol=1e-5)


@pytest.mark.parametrize(
    "name", ["BertModel", "RobertaForSequenceClassification", "GPT2ForTokenClassification"]
)
def test_a_model_that_predicts_no_pieces_keeps_its_output(name):
    model = model_of(name, num_labels=VOCABULARY, id2label=None, label2id=None)  # as many labels as ids
    before = output_of(model, TEXT)
    tok.adapt_model(model, pruned())
    assert np.array_equal(output_of(model, [kept_ids().index(old) for old in TEXT]), before)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float64"])
@pytest.mark.parametrize(("name", "tables"), [("BertForMaskedLM", 4), ("BartForConditionalGeneration", 5)])
def test_new_rows_are_the_means_of_their_old_pieces(name, tables, dtype):
    import torch

    model = model_of(name, tie_word_embeddings=False, max_position_embeddings=64).to(getattr(torch, dtype))
    model.get_input_embeddings().requires_grad_(False)
    trained = [weights.requires_grad for weights in model.parameters()]
    old = {key: value.normal_().squeeze().clone() for key, value in model.state_dict().items()}
    tok.adapt_model(model, extended(new=[*NEW_PIECES, []]))
    new = {key: value.squeeze() for key, value in model.state_dict().items()}
    grown = [key for key in old if not torch.equal(old[key], new[key])]
    assert len(grown) == tables
    for key in grown:
        means = [old[key][ids].double().mean(0) for ids in (*NEW_PIECES, slice(None))]
        torch.testing.assert_close(new[key], torch.cat([old[key], torch.stack(means).to(old[key].dtype)]))
    assert [weights.requires_grad for weights in model.parameters()] == trained


@pytest.mark.parametrize(
    ("vocab", "rows"),
    [
        (extended(200), 224),  # the new pieces lie in the padding
        (extended(200, NEW_PIECES * 10), 256),
        (pruned(200, range(100, 190)), 128),
    ],
)
def test_a_padded_matrix_stays_padded_with_rows_that_take_no_lead(vocab, rows):
    model = tiny_llama(224)
    old = output_of(model, TEXT)[:, :200]
    tok.adapt_model(model, vocab)
    old_ids = json.loads(definition_of(vocab).side_files[OLD_IDS])["old_ids"]
    expected = [old[:, ids].mean(1) for ids in old_ids] + [old.mean(1)] * (rows - len(vocab))
    assert model.config.vocab_size == rows
    assert np.allclose(output_of(model, TEXT), np.stack(expected, 1), atol=1e-5)


def test_the_ids_in_every_config_follow_their_pieces():
    model = model_of("Gemma3ForConditionalGeneration", pad_token_id=100, eos_token_id=[1, 101])
    model.config.image_token_index = 120
    model.generation_config.update(
        eos_token_id=[1, 101],
        forced_eos_token_id=102,
        suppress_tokens=[3, 85, 103],
        begin_suppress_tokens=[85],
        bad_words_ids=[[104, 4], [4, 85]],
        sequence_bias=[[[105], -2.0], [[85], 1.0]],
    )
    with pytest.warns(tok.TokWarning, match="bad_words_ids.* suppress_tokens lost"):
        tok.adapt_model(model, pruned())
    for one in (model, reloaded(model)):
        text, generation = one.config.text_config, one.generation_config
        assert (text.vocab_size, text.pad_token_id, text.eos_token_id) == (113, 85, [1, 86])
        assert (one.config.image_token_id, one.get_input_embeddings().padding_idx) == (105, 85)
        assert (generation.eos_token_id, generation.forced_eos_token_id) == ([1, 86], 87)
        assert (generation.suppress_tokens, generation.begin_suppress_tokens) == ([3, 88], None)
        assert (generation.bad_words_ids, generation.sequence_bias) == ([[89, 4]], [[[90], -2.0]])


def test_a_model_trains_though_an_earlier_loss_is_still_held():
    import torch

    model, ids = tiny_llama(VOCABULARY), torch.tensor([TEXT])
    earlier = model(ids, labels=ids).loss
    earlier.backward()
    tok.adapt_model(model, extended())
    model(ids + 33, labels=ids + 33).loss.backward()
    assert model.get_input_embeddings().weight.grad[97 + 33].any()


def test_a_model_is_adapted_again_only_to_a_vocabulary_made_from_its_own():
    model, first = tiny_llama(VOCABULARY), pruned()
    tok.adapt_model(model, first)
    model = reloaded(model)
    assert model.config.tok_adapted == {
        "change": "prune",
        "old_checksum": "old",
        "checksum": pieces_checksum(first),
    }
    check_refused(model, first, "adapted already, to this vocabulary")
    check_refused(model, extended(len(first)), "adapted already, and not to the-old-one")
    second = extended(len(first), old_checksum=pieces_checksum(first))
    tok.adapt_model(model, second)
    assert (model.config.vocab_size, model.config.tok_adapted["checksum"]) == (117, pieces_checksum(second))


def test_a_checkpoint_that_transformers_saved_is_the_same_vocabulary():
    from transformers import AutoTokenizer

    old = tok.load_vocab(published("llama3"))
    model = model_of("LlamaForCausalLM", vocab_size=len(old))
    first = tok.learn_vocab(spanish(), 400, prune=old, out="first")
    tok.adapt_model(model, first)
    AutoTokenizer.from_pretrained("first").save_pretrained("checkpoint")
    assert tok.load_vocab("checkpoint").source != first.source

    tok.shard(spanish(), "checkpoint", out="shards")
    assert tok.Loader("shards", 2, task=tok.Documents(64), model=model).vocab.pieces == first.pieces
    tok.adapt_model(model, tok.learn_vocab(spanish(), extend="checkpoint", add=20))
    assert model.config.vocab_size == 420


def test_rows_that_may_be_added_tokens_are_not_overwritten_in_silence():
    with pytest.warns(tok.TokWarning, match="last 3 rows were taken for padding"):
        tok.adapt_model(model_of("LlamaForCausalLM", vocab_size=VOCABULARY + 3), extended())


def test_a_vocabulary_that_does_not_fit_is_refused():
    model = tiny_llama(400)
    check_refused(model, wordpiece(["a"]), "has no old_ids.json")
    check_refused(model, extended(401), "400 rows, too few for the 401 pieces of the-old-one")
    check_refused(model, pruned(200), "too many for the 200 pieces")
    check_refused(model, extended(400, [[400]]), "does not fit its pieces")
    model.generation_config.eos_token_id = [2, 390]
    check_refused(model, pruned(400, [390]), "eos_token_id names id 390, which was pruned")
    check_refused(model, extended(390), "id 390, which is no piece of the-old-one")


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("RobertaForMaskedLM", {"pad_token_id": 100}, "counts positions from the pad token's id"),
        ("XGLMForCausalLM", {"pad_token_id": 100}, "counts positions from the pad token's id"),
        ("MllamaForCausalLM", {}, "not by one row for each id"),
        ("DeepseekV4ForCausalLM", {}, "those have no mean"),
        ("Gemma4ForCausalLM", {"vocab_size_per_layer_input": 120}, "treats some ids apart"),
        ("LlamaForCausalLM", {"no_timestamps_token_id": 120}, "as a timestamp"),
        ("LlamaForCausalLM", {"quantization_config": {"quant_method": "gptq"}}, "is quantized"),
    ],
)
def test_a_model_that_would_come_out_wrong_is_refused(name, settings, cause):
    check_refused(model_of(name, **settings), pruned(), cause)


def test_a_model_that_is_not_as_its_class_builds_it_is_refused():
    import peft
    import torch

    model, vocab = tiny_llama(VOCABULARY), extended()
    check_refused(copy.deepcopy(model).to("meta"), vocab, "meta device")
    wrapped = peft.get_peft_model(copy.deepcopy(model), peft.LoraConfig())
    check_refused(wrapped, vocab, "cannot be a PeftModel")
    check_refused(wrapped.get_base_model(), vocab, "has adapters")
    model.second_head = torch.nn.Linear(16, VOCABULARY)
    check_refused(model, vocab, "second_head.weight may have a row for each id")
    model.lm_head = torch.nn.Linear(16, 2)
    check_refused(model, vocab, r"lm_head.weight has the shape \(2, 16\)")

    class WithItsOwnArguments(type(model)):
        def __init__(self, config, temperature):
            super().__init__(config)

    check_refused(WithItsOwnArguments(model.config, 2), vocab, "cannot be built from a config alone")


def test_a_sharded_model_is_refused():
    import torch.distributed.fsdp

    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        model = tiny_llama(VOCABULARY)
        torch.distributed.fsdp.fully_shard(model)
        with pytest.raises(tok.TokError, match="is sharded"):
            tok.adapt_model(model, extended())
    finally:
        torch.distributed.destroy_process_group()


def test_the_manuals_numpy_gives_the_same_rows(vocab):
    tok.learn_vocab(SPANISH, extend=vocab, add=20, reserved_tokens=["<|tool|>"], out="tok-out/vocab")
    model = tiny_llama(len(tok.load_vocab(vocab)))
    variables = {"old": model.lm_head.weight.detach().numpy().copy(), "json": json, "np": np, "Path": Path}
    exec(re.findall(r"```py\n(.*?)```", (ROOT / "docs/adapting.md").read_text(), re.S)[-1], variables)
    tok.adapt_model(model, "tok-out/vocab")
    assert np.allclose(model.lm_head.weight.detach().numpy(), variables["new"], atol=1e-6)


def test_smollm2_starts_lower_on_a_new_language_than_with_random_rows():
    import torch
    import transformers

    vocab = tok.learn_vocab(SPANISH, extend=SMOL, add=32)
    ids = torch.tensor([vocab.encode((SAMPLE / "translation/validation.es").read_text())[:128]])
    model = transformers.AutoModelForCausalLM.from_pretrained(SMOL, dtype=torch.float32)
    tok.adapt_model(model, vocab)
    with torch.no_grad():
        with_means = model(ids, labels=ids).loss
        torch.manual_seed(0)
        model.get_input_embeddings().weight[-32:].normal_(std=model.config.initializer_range)
        assert with_means < 0.9 * model(ids, labels=ids).loss

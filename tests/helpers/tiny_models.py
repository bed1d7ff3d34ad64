"""A tiny decoder, and its loss by way of tok and by way of TRL."""

import tok


def tiny_llama(vocab_size):
    import transformers

    transformers.set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=vocab_size, initializer_range=0.3, **sizes)
    return transformers.LlamaForCausalLM(config).eval()


def loss_on_rows(model, folder):
    """Of all the folder's rows as one batch."""
    import torch

    with torch.no_grad():
        return model(**tok.Loader(folder, len(tok.Dataset(folder)), model=model).next_batch()).loss.item()


def loss_of_trl(model, dataset, tokenizer, batch_size=1, **settings):
    """`SFTTrainer`'s loss over all its batches, weighted by their trained tokens."""
    import torch
    from trl import SFTConfig, SFTTrainer

    config = SFTConfig(
        "trainer", use_cpu=True, bf16=False, report_to=[], per_device_train_batch_size=batch_size, **settings
    )
    trainer = SFTTrainer(model, config, train_dataset=dataset, processing_class=tokenizer)
    total = tokens = 0
    for batch in trainer.get_train_dataloader():
        count = int((batch["labels"][:, 1:] != -100).sum())
        with torch.no_grad():
            total += count * trainer.compute_loss(trainer.model.eval(), batch).item()
        tokens += count
    return total / tokens

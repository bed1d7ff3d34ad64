"""Run by torchrun: each rank writes down what it was given by a loader, by Accelerate and by a Trainer."""

import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist
import transformers as t
from accelerate import Accelerator
from torch.utils.data import DataLoader

import tok


def rows(batches):
    return [batch["row"].tolist() for batch in batches]


def with_trainer(folder):
    seen = []

    class Watched(t.BertForMaskedLM):
        def forward(self, input_ids, labels, position_ids, attention_mask):
            seen.extend(
                zip(torch.where(labels < 0, input_ids, labels).tolist(), labels.tolist(), strict=True)
            )
            return super().forward(
                input_ids, labels=labels, position_ids=position_ids, attention_mask=attention_mask
            )

    config = t.BertConfig(
        vocab_size=600, hidden_size=16, intermediate_size=16, num_hidden_layers=1, num_attention_heads=1
    )
    arguments = t.TrainingArguments(
        "trained",
        num_train_epochs=2,
        use_cpu=True,
        dataloader_num_workers=1,
        dataloader_persistent_workers=True,
        dataloader_drop_last=True,
        save_strategy="no",
        disable_tqdm=True,
    )
    t.Trainer(Watched(config), arguments, train_dataset=tok.Dataset(folder, tok.Masked())).train()
    return seen


def main(folder):
    accelerator = Accelerator(cpu=True)
    validation = tok.Loader(folder, 7, keys=["row", "targets"], device="auto", drop_last=False)
    counted = torch.tensor(sum((batch["targets"] != -100).sum() for batch in validation).item())
    if dist.is_initialized():
        dist.all_reduce(counted)
    loaders = [tok.Loader(folder, 7, keys=["row"], device="cpu") for _ in range(2)]
    prepared = accelerator.prepare(DataLoader(loaders[1].as_torch_dataset(), batch_size=None))
    report = {
        "targets": counted.item(),
        "loader": [rows(loaders[0]), rows(loaders[0]), len(loaders[0])],
        "accelerate": [rows(prepared), rows(prepared), len(prepared)],
        "trainer": with_trainer(folder),
    }
    Path(f"rank-{accelerator.process_index}.json").write_text(json.dumps(report))
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1])

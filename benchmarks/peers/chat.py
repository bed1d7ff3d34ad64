"""TRL prepares conversations: chat.py FILE MODEL SEQ_LEN prints its seconds, rows, and a sum of checksums.

The time is that of loading the file and of making an SFTTrainer, without imports or the tokenizer's loading.
"""

import os
import sys
import time
import zlib

import datasets
import numpy as np
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
from trl import SFTConfig, SFTTrainer

file, name, seq_len = sys.argv[1], sys.argv[2], int(sys.argv[3])
tokenizer = AutoTokenizer.from_pretrained(name)
sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
model = LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes))
arguments = SFTConfig(
    "trainer",
    assistant_only_loss=True,
    packing=True,
    max_length=seq_len,
    dataset_num_proc=len(os.sched_getaffinity(0)),
    use_cpu=True,
    bf16=False,
    report_to=[],
)
datasets.disable_progress_bars()

started = time.perf_counter()
conversations = datasets.load_dataset("json", data_files=file, split="train", cache_dir="cache")
rows = SFTTrainer(model, arguments, train_dataset=conversations, processing_class=tokenizer).train_dataset
seconds = time.perf_counter() - started

checksums = 0
for row in rows.with_format("numpy"):
    cuts = np.cumsum(row["seq_lengths"])[:-1]
    for ids, labels in zip(np.split(row["input_ids"], cuts), np.split(row["labels"], cuts), strict=True):
        checksums += zlib.crc32(ids.astype("<i8").tobytes() + (labels != -100).tobytes())
print(seconds, len(rows), checksums)

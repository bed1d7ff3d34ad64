"""The headers of Megatron-Core's and llm.c's token files, which `tok export` writes and `tok import` reads."""

import struct

MEGATRON_MAGIC = b"MMIDIDX\0\0"
MEGATRON_HEADER = struct.Struct("<9sQBQQ")  # magic, version, code of the dtype, sequences, documents + 1
MEGATRON_CODES = {"|u1": 1, "|i1": 2, "<i2": 3, "<i4": 4, "<i8": 5, "<u2": 8}

LLMC_HEADER = struct.Struct("<3i1012x")  # magic, version, tokens
LLMC_KINDS = {"<u2": (20240520, 1), "<u4": (20240801, 7)}  # GPT-2's and Llama 3's magic and version

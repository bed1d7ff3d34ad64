"""Pages of the kinds that a crawl has, and what `tok clean` leaves in a folder."""

import json
from pathlib import Path

import pyarrow.parquet

from helpers.support import stories
from tok.corpus.sources.compression import zstd_module
from tok.stages.clean.sifting.drafts import SIZE_BYTES

GERMAN = "Der kleine Fuchs lief am Morgen durch den Wald, weil er seine Freunde am Fluss besuchen wollte."
FRENCH = "Le petit renard traversait la forêt le matin, parce qu'il voulait voir ses amis près de la rivière."
MENU, FOOTER = "Home | News | Shop", "All rights are reserved. Write to boss@shop.net for more."
MODEL = Path(__file__).parent.parent / "fixtures/fasttext/softmax.bin"


def random_pages(count, generator):
    """Records with menus, addresses, copies, and three languages."""
    english, pages = stories(count), []
    for number in range(count):
        body = generator.choices(
            [english[number], f"{GERMAN} {number}", f"{FRENCH} {number}", ""], [8, 2, 2, 1]
        )[0]
        lines = [MENU] * generator.randrange(3) + [body] + [FOOTER] * (generator.random() < 0.5)
        if generator.random() < 0.2:
            lines.insert(-1, f"Ask person{number}@mail.org, or see 93.184.216.{number % 200 + 1} for it.")
        text = generator.choice(pages)["text"] if pages and generator.random() < 0.15 else "\n".join(lines)
        pages.append(
            {"text": text, "url": f"https://www.{generator.choice('abcdef')}.com/{number}", "n": number}
        )
    return pages


def written(folder="clean"):
    """The records in a cleaned folder, as other tools read them."""
    records = []
    for path in sorted(Path(folder).glob("[!.]*")):
        is_table = path.suffix == ".parquet"
        records += (
            pyarrow.parquet.read_table(path).to_pylist()
            if is_table
            else map(json.loads, path.read_bytes().splitlines())
        )
    return records


def all_bytes(folder):
    """All that a folder holds, with its drafts decompressed."""
    found = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        data = path.read_bytes()
        found.append(data)
        while data[SIZE_BYTES : SIZE_BYTES + 4] == b"\x28\xb5\x2f\xfd":
            end = SIZE_BYTES + int.from_bytes(data[:SIZE_BYTES], "little")
            found.append(zstd_module().decompress(data[SIZE_BYTES:end]))
            data = data[end:]
    return b"\n".join(found)

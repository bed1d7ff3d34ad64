"""A stored build stays finished: no later tok may take its rows for stale, or write other bytes for them."""

import shutil
from pathlib import Path

import tok
from helpers.builds import built, data_in


def test_a_stored_build_needs_no_force_and_takes_another_source():
    shutil.copytree(Path(__file__).parents[1] / "fixtures/build_1", ".", dirs_exist_ok=True)
    rows = data_in("made/sources/b/packed")
    assert built() == ["a/clean", "b/clean"]  # they have no notes, so only the stage can check their inputs
    Path("c.txt").write_text("a cat sat\nno dog sat\n")
    with open("tok.toml", "a") as file:
        file.write('[source.c]\ninput = "c.txt"\n')
    assert built() == ["c/clean", "c/shard", "c/pack", "plan"]
    assert data_in("made/sources/b/packed") == rows
    assert [source.lost_to_sources for source in tok.report("made").sources] == [
        {},
        {"a": 1},
        {"a": 1, "b": 0},
    ]

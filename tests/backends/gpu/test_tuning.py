"""Stored settings reach the kernels, every one of them is right, and a bad file only warns."""

import dataclasses
import json

import pytest
from test_kernels import check, floats

from gradpy import tuning
from gradpy.backends.gpu.runtime import adapters, tuned

SETTINGS = [(software, tile) for software, tiles in tuned.TILES.items() for tile in tiles[1:]]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADPY_TUNING", str(tmp_path / "new folder" / "tuning.json"))
    return tuned.path()


@pytest.mark.parametrize(("software", "tile"), SETTINGS)
def test_every_tile(limited, software, tile):
    with limited(software=software, tile=tile):
        check(lambda a, b: a.detach() @ b.detach(), floats(128, 128, 20), floats(20, 128)[None].repeat(128, 0))


def test_tune_stores_the_winner_and_keeps_other_adapters(gpu, file, monkeypatch, capsys):
    tiles = tuned.TILES[gpu.limits.software]
    monkeypatch.setitem(tuned.TILES, gpu.limits.software, [gpu.limits.default_tile, tiles[-1]])
    measure, x = tuning._costs, tuning.randn(8, 8)

    def costs(gpu, candidates, workloads):
        assert max(measure(gpu, candidates, [lambda: x @ x])) < float("inf")
        return [1, 0.5] + [2] * (len(candidates) - 2)

    monkeypatch.setattr(tuning, "_costs", costs)
    tuned.store("another adapter", {"tile": [1, 2, 3]})
    before = gpu.limits
    tuning.tune()
    assert gpu.limits is before and str(file) in capsys.readouterr().out
    assert tuned.applied(before, tuned.key_of(adapters.at(adapters.current_index()))).tile == tiles[-1]
    assert tuned.applied(before, "a third") is before and "another adapter" in json.loads(file.read_text())


@pytest.mark.parametrize("text", ["", '{"key": {"tile": [5, 5, 5], "textures": true}}', '{"key": 3}', "7"])
def test_a_bad_file_is_ignored_with_a_warning(gpu, file, text):
    file.parent.mkdir()
    file.write_text(text)
    with pytest.warns(UserWarning, match="tuning.json"):
        assert dataclasses.asdict(tuned.applied(gpu.limits, "key")) == dataclasses.asdict(gpu.limits)
    tuned.store("key", {"tile": gpu.limits.default_tile, "textures": False})
    assert tuned.applied(gpu.limits, "key").tile == gpu.limits.default_tile

import json
import shutil
from functools import partial

import pytest
import torch
from torch import nn

from roadlens import Lens, ModelError
from zoo.predictors.base import example
from zoo.runtime import ops
from zoo.runtime.machine import is_x86
from zoo.runtime.quantization import EightBitConv, measure_ranges, to_eight_bit
from zoo.store.config import Preprocessing
from zoo.store.sources import locate


def test_eight_bits_follow_the_floats_and_spare_the_first_and_last_layers():
    torch.manual_seed(0)
    conv = partial(nn.Conv2d, bias=False)
    layers = conv(3, 16, 3), conv(16, 32, 3, 2, 2, 2), nn.ReLU(), conv(32, 16, 1)
    network, x = nn.Sequential(*layers, nn.Conv2d(16, 2, 1)), torch.randn(2, 3, 20, 20)
    exact = network(x)
    ranges = measure_ranges(network, lambda: network(x))
    assert list(ranges) == ["1", "3"] and ranges["1"][0] < 0 and ranges["3"][0] == 0
    to_eight_bit(network, ranges)
    assert isinstance(network[1], EightBitConv) and network[1].weight.dtype == torch.int8
    assert 0 < (network(x) - exact).square().mean().sqrt() < 0.03 * exact.std()


def test_a_first_layer_that_sees_the_pictures_own_bytes_runs_in_eight_bits_without_overflow():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 8, 3, bias=False))
    x = ops.normalise(example(32, 32), Preprocessing(mean=(0, 0, 0), std=(0.25, 0.25, 0.25)))
    exact = network(x)
    ranges = measure_ranges(network, lambda: network(x))
    assert ranges == {"0": (0, 4)}
    to_eight_bit(network, ranges)
    assert 2 * 255 * int(network[0].weight.abs().max()) < 2**15
    assert (network(x) - exact).square().mean().sqrt() < 0.03 * exact.std()


def with_ranges(tmp_path, change, model="resnet18-ppm"):
    folder = shutil.copytree(locate(model), tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    ranges = config.pop("input_ranges")
    (folder / "config.json").write_text(json.dumps(config | change(ranges)))
    return folder


@pytest.mark.skipif(not is_x86(), reason="only x86 processors run in 8 bits")
def test_a_folder_without_ranges_runs_in_floats_to_nearly_the_same_mask(tmp_path, picture):
    models = with_ranges(tmp_path, lambda _: {}), "resnet18-ppm"
    floats, integers = (Lens(None, m, None, "cpu").analyze(picture).road for m in models)
    assert (floats.margin != integers.margin).any()
    assert (floats.mask == integers.mask).mean() > 0.995


@pytest.mark.skipif(not is_x86(), reason="only x86 processors run in 8 bits")
def test_the_sign_reader_names_the_same_signs_in_eight_bits_as_in_floats(tmp_path, picture):
    def without_the_readers(ranges):
        return {"input_ranges": {k: v for k, v in ranges.items() if k.startswith("finder.")}}

    models = with_ranges(tmp_path, without_the_readers, "signs-fast"), "signs-fast"
    floats, integers = (Lens(m, None, None, "cpu").analyze(picture) for m in models)
    assert {s.code for s in floats.signs} == {s.code for s in integers.signs} == {"pl60", "pn"}
    assert 0 < abs(floats.scores - integers.scores).max() < 0.03


def test_an_impossible_range_is_named(tmp_path):
    folder = with_ranges(tmp_path, lambda ranges: {"input_ranges": ranges | {"fuse.0": [2, 1]}})
    with pytest.raises(ModelError, match=r"input range of fuse\.0"):
        Lens(None, folder, None)

"""What every loaded model has, and the three things that a model can do."""

import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zoo.runtime import ops
from zoo.runtime.quantization import to_eight_bit
from zoo.runtime.runtime import Compiling, Graph, Runtime
from zoo.store.config import ModelConfig, Preprocessing
from zoo.store.folder import WEIGHTS, load_network

Forward = Callable[..., Sequence[Tensor]]  # (network, normalised pictures, other inputs) -> outputs
NOT_TRACED = ("transformers", "dinov2-head")  # their Python depends on the picture's size


class FromBytes(nn.Module):
    """A network with its normalisation in front: what the runtime runs and ONNX exports."""

    def __init__(self, network: nn.Module, preprocessing: Preprocessing, forward: Forward) -> None:
        super().__init__()
        self.network, self.preprocessing, self._forward = network, preprocessing, forward

    def forward(self, pictures: Tensor, *others: Tensor) -> tuple[Tensor, ...]:
        x = ops.normalise(pictures, self.preprocessing)
        return tuple(self._forward(self.network, x, *others))


@dataclass(frozen=True)
class Part:
    """One graph of a model, with inputs of the kind that it takes."""

    forward: Forward
    examples: tuple[Tensor, ...]
    submodule: str = ""
    compiling: Compiling = field(default_factory=Compiling)


def example(width: int, height: int) -> Tensor:
    noise = torch.Generator().manual_seed(0)
    return torch.randint(256, (1, height, width, 3), dtype=torch.uint8, generator=noise)


class Model(ABC):  # noqa: B024
    """Safe to share between threads. Methods take frames from `Runtime.upload`."""

    heatmaps: tuple[str, ...] = ()  # the names of those that it can give

    def __init__(self, config: ModelConfig, folder: Path, runtime: Runtime) -> None:
        self.config, self.folder, self.runtime = config, folder, runtime
        self._eager: nn.Module | None = None
        self._eager_lock = threading.RLock()
        self.graphs = {name: self._prepare(name, part) for name, part in self.parts().items()}

    def parts(self) -> dict[str, Part]:
        return {}

    def module(self, part: Part, eight_bit: bool = False) -> nn.Module:
        whole = load_network(self.config, self.folder)
        if eight_bit:
            to_eight_bit(whole, self.config.input_ranges)
        network = whole.get_submodule(part.submodule)
        return FromBytes(network, self.config.preprocessing, part.forward).eval()

    def _prepare(self, name: str, part: Part) -> Graph:
        key, eight_bit = None, self.runtime.eight_bit
        if self.runtime.compiled and self.config.architecture not in NOT_TRACED:
            shape = self.config.model_dump_json(exclude={"figures", "about", "training"})
            with (self.folder / WEIGHTS).open("rb") as weights:
                digest = hashlib.file_digest(weights, "sha256").hexdigest()
            key = f"{name} {eight_bit} {shape} {digest}"
        make = partial(self.module, part, eight_bit)
        return self.runtime.prepare(make, part.examples, key, part.compiling)

    @contextmanager
    def eager(self) -> Iterator[Any]:
        """A second copy on the CPU for hooks and gradients, loaded on first use, one user at a time."""
        with self._eager_lock:
            if self._eager is None:
                network = load_network(self.config, self.folder)
                self._eager = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            yield self._eager


@dataclass(frozen=True)
class Detections:
    boxes: np.ndarray  # K x 4, inside the picture
    scores: np.ndarray  # best first
    labels: np.ndarray  # indices into the config's classes


class Detector(Model):
    @abstractmethod
    def detect(self, frames: Tensor, least: float) -> list[Detections]:
        """Each frame's objects that score at least `least`."""


class Segmenter(Model):
    def segment(self, frames: Tensor) -> Tensor:
        """N x 1 x h x w margins, of the network's own size, and positive on the road."""
        size = self.config.preprocessing.input_size(frames.shape[2], frames.shape[1])
        return self.graphs["model"](ops.resize(frames, *size))[0]


class WeatherModel(Model):
    @abstractmethod
    def classify(self, frames: Tensor, margins: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """N x classes probabilities, then each frame's probability of being outdoors and of night.

        The last is None from a model that cannot tell day from night.
        """

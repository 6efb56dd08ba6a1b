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

from zoo.errors import ModelError
from zoo.predictors.probes import Box, BranchOutputs, Probe, Stages
from zoo.runtime import ops
from zoo.runtime.memory import release_when_idle
from zoo.runtime.quantization import to_eight_bit
from zoo.runtime.runtime import Compiling, Graph, Runtime
from zoo.store.config import ModelConfig, Preprocessing
from zoo.store.folder import WEIGHTS

Forward = Callable[..., Sequence[Tensor]]  # (network, normalised pictures, other inputs) -> outputs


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
    inputs: tuple[str, ...] = ("pictures",)  # their names in an ONNX file
    outputs: tuple[str, ...] = ()
    any_size: bool = False  # whether an ONNX file takes pictures of any height and width


def example(width: int, height: int) -> Tensor:
    noise = torch.Generator().manual_seed(0)
    return torch.randint(256, (1, height, width, 3), dtype=torch.uint8, generator=noise)


class Model(ABC):  # noqa: B024
    """Safe to share between threads. Methods take frames from `Runtime.upload`."""

    heatmaps: tuple[str, ...] = ()  # the names of those that it can give

    def __init__(
        self,
        config: ModelConfig,
        folder: Path,
        runtime: Runtime,
        load_network: Callable[[], nn.Module],
        compiles: bool = True,
    ) -> None:
        self.config, self.folder, self.runtime = config, folder, runtime
        self.load_network, self.compiles = load_network, compiles
        self._eager: nn.Module | None = None
        self._eager_lock = threading.RLock()
        self.graphs = {name: self._prepare(name, part) for name, part in self.parts().items()}

    def parts(self) -> dict[str, Part]:
        return {}

    def module(self, part: Part, eight_bit: bool = False) -> nn.Module:
        whole = self.load_network()
        if eight_bit:
            to_eight_bit(whole, self.config.input_ranges)
        network = whole.get_submodule(part.submodule)
        return FromBytes(network, self.config.preprocessing, part.forward).eval()

    def _prepare(self, name: str, part: Part) -> Graph:
        key, eight_bit = None, self.runtime.eight_bit
        if self.runtime.compiled and self.compiles:
            shape = self.config.model_dump_json(exclude={"figures", "about", "training"})
            with (self.folder / WEIGHTS).open("rb") as weights:
                digest = hashlib.file_digest(weights, "sha256").hexdigest()
            key = f"{name} {eight_bit} {shape} {digest}"
        make = partial(self.module, part, eight_bit)
        return self.runtime.prepare(make, part.examples, key, part.compiling)

    @contextmanager
    def eager(self) -> Iterator[Any]:
        """A second copy on the CPU for hooks and gradients, loaded on first use, one user at a time.

        The caller may be in inference mode, whose tensors cannot take part in gradients.
        """
        with self._eager_lock, torch.inference_mode(False):
            if self._eager is None:
                network = self.load_network()
                self._eager = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            yield self._eager
        release_when_idle()


@dataclass(frozen=True)
class Detections:
    boxes: np.ndarray  # K x 4, inside the picture
    scores: np.ndarray  # best first
    labels: np.ndarray  # indices into the config's classes


class Detector(Model):
    """One that lists the heatmap "signs" also has `sign_window` and `sign_probe`."""

    local = True  # an answer depends only on the pixels near it, so a window can be searched alone

    @abstractmethod
    def detect(self, frames: Tensor, least: float) -> list[Detections]:
        """Each frame's objects that score at least `least`."""

    def sign_window(self, box: Box) -> Box:
        """The part of the picture that a sign's heatmap covers."""
        raise NotImplementedError

    def sign_probe(
        self, network: Any, frame: Tensor, windows: list[Box], labels: Tensor
    ) -> Probe[Tensor]:
        """For the eager network: a run that gives each window's score for its label."""
        raise NotImplementedError

    def stages(self, network: Any) -> Stages:
        """The attention modules of the eager network."""
        raise ModelError("Only a YOLOv5s detector, such as yolov5s-cbam-asff, has these stages.")


class Segmenter(Model):
    def segment(self, frames: Tensor) -> Tensor:
        """N x 1 x h x w margins, of the network's own size, and positive on the road."""
        size = self.config.preprocessing.input_size(frames.shape[2], frames.shape[1])
        return self.graphs["model"](ops.resize(frames, *size))[0]


class WeatherModel(Model):
    """One that lists heatmaps, "weather-BRANCH" for each of its branches, has `branch_probe`."""

    @abstractmethod
    def classify(self, frames: Tensor, margins: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        """N x classes probabilities, then each frame's probability of being outdoors and of night.

        The last is None from a model that cannot tell day from night.
        """

    def branch_probe(self, network: Any, frame: Tensor, margin: Tensor) -> Probe[BranchOutputs]:
        """For the eager network and one frame, with a layer for each branch."""
        raise ModelError("Only an RSFN weather model, such as rsfn, has branches to explain.")

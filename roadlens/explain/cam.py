"""Grad-CAM++ from the grad-cam package, for frozen networks and with the maps' signs kept."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from pytorch_grad_cam import GradCAMPlusPlus
from torch import Tensor, nn

from zoo.predictors.probes import Probe


class _Scored(nn.Module):
    """A network and what to explain of it, as the package wants it: one score per picture."""

    def __init__(self, network: nn.Module, score: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self.score = network, score

    def forward(self, x: Tensor) -> Tensor:
        return self.score(x)


class _EachLayer(GradCAMPlusPlus):  # type: ignore[misc]
    def compute_cam_per_layer(self, x: Tensor, targets: Any, eigen_smooth: bool) -> Any:
        """At each layer's own size, before the package would cut off and stretch them."""
        seen = self.activations_and_grads
        return [
            self.get_cam_image(x, layer, targets, values.detach().numpy(), slopes.numpy())
            for layer, values, slopes in zip(
                self.target_layers, seen.activations, seen.gradients, strict=True
            )
        ]

    def aggregate_multi_layers(self, cam_per_target_layer: Any) -> list[np.ndarray]:
        return cam_per_target_layer


class _ForLessAgainst(_EachLayer):
    """Grad-CAM++ counts only what raises the score, so a busy place is hot for every class."""

    def get_cam_weights(self, *given: Any) -> np.ndarray:
        *others, gradients = given
        weigh = super().get_cam_weights
        return weigh(*others, gradients) - weigh(*others, -gradients)


class _WithinReach(_EachLayer):
    """Grad-CAM++ gives a channel one weight for all places, which suits a classifier that pools.

    A box is scored at one place. Its channels also fire at other signs and on plain background,
    which the score hardly reads, so each place is weighted by the size of its own gradient.
    """

    def get_cam_image(self, *given: Any) -> np.ndarray:
        gradients = given[-1]
        return super().get_cam_image(*given) * np.linalg.norm(gradients, axis=1)


METHODS = {"plain": _EachLayer, "signed": _ForLessAgainst, "one-place": _WithinReach}


def grad_cam(network: nn.Module, probe: Probe[Tensor]) -> list[np.ndarray]:
    """For each of the probe's layers, N x h x w maps before their ReLU.

    The weights are frozen, so gradients start at the layers and cost almost nothing.
    """
    hooks = [layer.register_forward_hook(_start_gradients) for layer in probe.layers]
    cam = METHODS[probe.method](_Scored(network, probe.run), list(probe.layers))
    try:
        with torch.enable_grad():
            return cam(probe.inputs, [lambda value: value] * len(probe.inputs))
    finally:
        cam.activations_and_grads.release()
        for hook in hooks:
            hook.remove()


def full_range(values: np.ndarray) -> np.ndarray:
    """One map's ReLU, stretched from 0 to 1."""
    positive = values.clip(min=0)
    return (positive - positive.min()) / (np.ptp(positive) or 1)


def _start_gradients(layer: nn.Module, inputs: Any, output: Tensor) -> Tensor:
    return output.detach().requires_grad_().clone()

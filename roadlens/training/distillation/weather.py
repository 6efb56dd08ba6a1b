"""What SigLIP gives a weather model: a second opinion on each view, and features to imitate."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from roadlens.training.distillation.features import Student
from roadlens.training.distillation.precision import quickly

STIFFNESS = 0.03  # the penalty on the probe's weights, which keeps it from learning a wrong label


class Siglip(nn.Module):
    """Its embedding of each picture, beside two middle layers, which still show light and haze."""

    def __init__(self, name: str) -> None:
        from zoo.predictors.third_party import pretrained

        super().__init__()
        self.network = pretrained("SiglipVisionModel", name)
        self.width = 3 * self.network.config.hidden_size

    def forward(self, pictures: Tensor) -> Tensor:
        side, depth = self.network.config.image_size, self.network.config.num_hidden_layers
        x = F.interpolate(pictures.permute(0, 3, 1, 2) / 127.5 - 1, (side, side), mode="bilinear")
        with quickly(self.network):
            out = self.network(x, output_hidden_states=True)
        middles = [out.hidden_states[n].float().mean(1) for n in (depth // 2, depth * 3 // 4)]
        return torch.cat([out.pooler_output.float(), *middles], dim=1)


class Taught(Student):
    """A student beside a linear probe of its teacher's features, which learns from the same labels.

    The probe gives a logit for each class, and then one for night.
    """

    def __init__(self, network: nn.Module, at: nn.Module, width: int, classes: int) -> None:
        super().__init__(network, at, width)
        self.standardise = nn.BatchNorm1d(width, affine=False)
        self.probe = nn.Linear(width, classes + 1)
        nn.init.zeros_(self.probe.weight)

    def forward(self, *inputs: Tensor) -> tuple[Any, ...]:
        """The last input is the teacher's features.

        It gives the network's output, the input of `at`, the probe's logits, and a loss: the share
        of the features' variance that the student misses, then the probe's penalty.
        """
        output, heard, guess = super().forward(*inputs[:-1])
        features = self.standardise(inputs[-1]).clamp(-6, 6)
        missed = F.mse_loss(guess.float(), features)
        penalty = STIFFNESS * self.probe.weight.square().sum()
        return output, heard, self.probe(features), missed, penalty


def second_opinion(opinion: Tensor, allowed: Tensor, doubt: Tensor) -> Tensor:
    """Class probabilities to learn. The opinion completes a partial label, and softens any by `doubt`."""
    given = opinion * allowed + 1e-9 * allowed
    return torch.lerp(given / given.sum(1, keepdim=True), opinion, doubt[:, None])

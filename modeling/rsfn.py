"""RSFN, the Road Segmentation Fusion Network. Numbers in comments are the paper's equations."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import resnet18


def convolutional_feature_masking(features: Tensor, road: Tensor) -> Tensor:
    """(4) F_road = F_g_block_2 * R, with the binary mask R brought down to the features' size."""
    small = F.interpolate(road, size=features.shape[-2:], mode="bilinear") >= 0.5
    return features * small.to(features.dtype)


class RSFN(nn.Module):
    """A ResNet18 over the whole picture and a second half of one over the road alone.

    With `masked` off, the road branch sees everything: the ablation's all-road mask.
    With `light` on, it also tells night from day.
    """

    def __init__(self, classes: int = 5, masked: bool = True, light: bool = False) -> None:
        super().__init__()
        self.masked = masked
        self.fc = nn.Linear(1024, classes)
        # Not in the paper: is it outdoors, and is it night? Both read the global branch alone.
        self.gate = nn.Linear(256 + 512, 1)
        nn.init.zeros_(self.gate.weight)
        nn.init.constant_(self.gate.bias, 10.0)  # open until it has been trained
        self.night = nn.Linear(256 + 512, 1) if light else None
        self.start_from(resnet18())

    def start_from(self, resnet: nn.Module) -> None:
        """Take both branches from a ResNet18, whose blocks compute (2) H(x) = F(x) + x."""
        part = resnet.get_submodule
        self.conv_1 = nn.Sequential(part("conv1"), part("bn1"), nn.ReLU(True), part("maxpool"))
        self.g_block_1 = part("layer1")  # 64 channels, stride 4
        self.g_block_2 = part("layer2")  # 128, stride 8
        self.g_block_3 = part("layer3")  # 256, stride 16
        self.g_block_4 = part("layer4")  # 512, stride 32
        self.r_block_1 = copy.deepcopy(self.g_block_3)
        self.r_block_2 = copy.deepcopy(self.g_block_4)

    def shallow(self, picture: Tensor) -> Tensor:
        """(3) F_g_block_2, which both branches start from."""
        return self.g_block_2(self.g_block_1(self.conv_1(picture)))

    def global_branch(self, shallow: Tensor) -> Tensor:
        """Stage three's 256 pooled features, for `gate` and `night`, then the branch's own 512."""
        middle = self.g_block_3(shallow)
        return torch.cat([middle.mean((2, 3)), self.g_block_4(middle).mean((2, 3))], dim=1)

    def road_branch(self, shallow: Tensor, road: Tensor) -> Tensor:
        """512 pooled features of the road alone."""
        masked = convolutional_feature_masking(shallow, road) if self.masked else shallow
        return self.r_block_2(self.r_block_1(masked)).mean((2, 3))

    def evidence(self, joined: Tensor) -> Tensor:
        """N x 2 x classes: what the global and the road branch each add to the logits.

        `joined` is what `fc` is given. The logits are the sum of the two, plus `fc`'s bias.
        """
        halves = zip(joined.chunk(2, dim=1), self.fc.weight.chunk(2, dim=1), strict=True)
        return torch.stack([F.linear(features, weight) for features, weight in halves], dim=1)

    def forward(self, picture: Tensor, road: Tensor) -> tuple[Tensor, ...]:
        """Class logits, for (5) softmax and (6) argmax, then the logits of outdoors and of night.

        `road` is N x 1 x H x W, 1 on the road and 0 elsewhere. It may be all 0.
        """
        shallow = self.shallow(picture)
        scene = self.global_branch(shallow)
        joined = torch.cat([scene[:, 256:], self.road_branch(shallow, road)], dim=1)  # 1,024
        heads = [head(scene)[:, 0] for head in (self.gate, self.night) if head is not None]
        return self.fc(joined), *heads

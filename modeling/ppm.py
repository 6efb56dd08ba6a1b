"""ResNet18-PPM, the weather paper's segmenter (its section 2.1)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import resnet18

from modeling.blocks import CBL, adaptive_pool, resize_like


class Bins(nn.Module):
    """The mean of each of n x n parts of a map."""

    def __init__(self, n: int) -> None:
        super().__init__()
        self.size = n, n

    def forward(self, x: Tensor) -> Tensor:
        return adaptive_pool(F.adaptive_avg_pool2d, x, self.size)


class PyramidPooling(nn.Module):
    """Pool to 1 x 1, 2 x 2, 3 x 3 and 6 x 6, resize each back, and join them to the input."""

    def __init__(self, channels: int, branch: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(Bins(bins), CBL(channels, branch)) for bins in (1, 2, 3, 6)
        )

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([x, *(resize_like(branch(x), x) for branch in self.branches)], dim=1)


class ResNet18PPM(nn.Module):
    """Class logits at stride 16. Equation (1), binarising, is `zoo.predictors.road.road_margin`."""

    def __init__(self, classes: int, branch: int = 128, width: int = 256) -> None:
        super().__init__()
        self.start_from(resnet18())
        self.pyramid = PyramidPooling(512, branch)
        self.fuse = CBL(512 + 4 * branch, width, 3)
        self.classify = nn.Conv2d(width, classes, 1)

    def start_from(self, resnet: nn.Module) -> None:
        """Take the encoder from a ResNet18, trading its last stride for dilation."""
        part = resnet.get_submodule
        stem = nn.Sequential(part("conv1"), part("bn1"), nn.ReLU(True), part("maxpool"))
        self.backbone = nn.Sequential(stem, *(part(f"layer{n}") for n in (1, 2, 3, 4)))
        for conv in part("layer4").modules():
            if isinstance(conv, nn.Conv2d) and conv.stride == (2, 2):
                conv.stride = (1, 1)
            elif isinstance(conv, nn.Conv2d):
                conv.dilation = conv.padding = (2, 2)

    def forward(self, picture: Tensor) -> Tensor:
        return self.classify(self.fuse(self.pyramid(self.backbone(picture))))

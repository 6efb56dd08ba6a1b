"""A small segmentation head on a frozen DINOv2, which also teaches the other segmenters."""

import torch
from torch import Tensor, nn

from modeling.blocks import CBL

PATCH = 14
SUBPATCH = 7  # the head draws a 7 x 7 mask inside each patch


class DinoSegmenter(nn.Module):
    """`backbone` is a transformers Dinov2Model; picture sides are multiples of 14."""

    def __init__(self, backbone: nn.Module, classes: int, width: int) -> None:
        super().__init__()
        self.backbone = backbone.requires_grad_(False)
        self.head = nn.Sequential(
            nn.BatchNorm2d(2 * width),
            nn.Dropout2d(0.15),
            CBL(2 * width, 96),
            CBL(96, 96, 3),
            nn.Conv2d(96, classes * SUBPATCH**2, 3, padding=1),
            nn.PixelShuffle(SUBPATCH),
        )

    def features(self, x: Tensor) -> Tensor:
        """A middle layer's patches (where things are) beside the last one's (what they are)."""
        out = self.backbone(x, output_hidden_states=True)
        tokens = torch.cat([out.hidden_states[-5], out.last_hidden_state], dim=2)[:, 1:]
        return tokens.transpose(1, 2).unflatten(2, (x.shape[2] // PATCH, x.shape[3] // PATCH))

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.features(x))

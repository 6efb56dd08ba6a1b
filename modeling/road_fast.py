"""The fast segmenter: MobileNetV3-Large and a thin top-down decoder."""

import timm
from torch import Tensor, nn

from modeling.blocks import CBL, resize_like


class RoadFast(nn.Module):
    """Class logits at stride 4."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.start_from(timm.create_model("mobilenetv3_large_100"))
        self.scene = nn.Linear(160, 96)
        self.top = CBL(160, 96, 3)
        self.side16, self.merge16 = CBL(112, 96), CBL(96, 48, 3)
        self.side8, self.merge8 = CBL(40, 48), CBL(48, 16, 3)
        self.side4, self.merge4 = CBL(24, 16), CBL(16, 16, 3)
        self.classify = nn.Conv2d(16, classes, 1)

    def start_from(self, mobilenet: nn.Module) -> None:
        """Take the encoder from timm's MobileNetV3-Large, without its 960-wide last layer."""
        part = mobilenet.get_submodule
        stage = [part(f"blocks.{n}") for n in range(6)]
        self.backbone = nn.ModuleList(
            [
                nn.Sequential(part("conv_stem"), part("bn1"), *stage[:2]),  # 24, stride 4
                stage[2],  # 40, stride 8
                nn.Sequential(*stage[3:5]),  # 112, stride 16
                stage[5],  # 160, stride 32
            ]
        )

    def forward(self, picture: Tensor) -> Tensor:
        c4 = self.backbone[0](picture)
        c8 = self.backbone[1](c4)
        c16 = self.backbone[2](c8)
        c32 = self.backbone[3](c16)
        x = self.top(c32) + self.scene(c32.mean((2, 3)))[:, :, None, None]
        x = self.merge16(self.side16(c16) + resize_like(x, c16))
        x = self.merge8(self.side8(c8) + resize_like(x, c8))
        x = self.merge4(self.side4(c4) + resize_like(x, c4))
        return self.classify(x)

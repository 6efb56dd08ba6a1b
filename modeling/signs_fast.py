"""The fast detector: a finder that marks every sign, and a reader that names one crop."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from modeling.blocks import CBL, Residual

STRIDE = 8
CROP = 48  # the reader's input side
MARGIN = 1.25  # a crop's side over its box's side


class Finder(nn.Module):
    """Five numbers per 8 x 8 cell: a centre's logit, its offset in cells, log size in cells.

    It knows signs of about 10 to 110 px; larger ones are found in shrunken copies of the picture.
    Picture sides are multiples of 16.
    """

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            CBL(3, 8, 3, 2), CBL(8, 16, 3, 2), CBL(16, 32, 3, 2), Residual(CBL(32, 32, 3))
        )
        self.coarse = nn.Sequential(
            CBL(32, 64, 3, 2),
            Residual(CBL(64, 64, 3)),
            Residual(CBL(64, 64, 3, dilation=2)),
            CBL(64, 32),
        )
        self.merge = CBL(32, 32, 3)
        self.head = nn.Conv2d(32, 5, 1)
        self.head.bias = nn.Parameter(torch.tensor([-4.0, 0.0, 0.0, 1.3, 1.3]))

    def forward(self, picture: Tensor) -> Tensor:
        fine = self.fine(picture)
        return self.head(self.merge(fine + F.interpolate(self.coarse(fine), scale_factor=2.0)))


def finder_boxes(cells: Tensor, column: Tensor, row: Tensor) -> Tensor:
    """Boxes (x1, y1, x2, y2) from the finder's ... x 5 outputs at those cells."""
    centre = (torch.stack([column, row], dim=-1) + 0.5 + cells[..., 1:3]) * STRIDE
    half = cells[..., 3:5].clamp(max=5).exp() * STRIDE / 2
    return torch.cat([centre - half, centre + half], dim=-1)


class Reader(nn.Module):
    """Class logits (the last is "not a sign") and the sign's box, in fractions of the crop."""

    def __init__(self, classes: int, hidden: int = 320) -> None:
        super().__init__()
        self.features = nn.Sequential(
            CBL(3, 32, 5, 2),  # 24 x 24
            CBL(32, 32, 3),
            CBL(32, 64, 3, 2),  # 12 x 12
            Residual(CBL(64, 64, 3), CBL(64, 64, 3)),
            CBL(64, 128, 3, 2),  # 6 x 6
            Residual(CBL(128, 128, 3)),
            CBL(128, 192, 3, 2),  # 3 x 3
        )
        self.hidden = nn.Sequential(
            nn.Flatten(),
            nn.Linear(192 * 9, hidden, bias=False),
            nn.BatchNorm1d(hidden),
            nn.ReLU(inplace=True),
        )
        self.classify = nn.Linear(hidden, classes + 1)
        self.refine = nn.Linear(hidden, 4)
        nn.init.zeros_(self.refine.weight)
        nn.init.zeros_(self.refine.bias)

    def embed(self, crops: Tensor) -> Tensor:
        # Each crop gets the same brightness and contrast, so that dusk and fog look like noon.
        centred = crops - crops.mean((1, 2, 3), keepdim=True)
        spread = (centred * centred).mean((1, 2, 3), keepdim=True).sqrt()
        return self.hidden(self.features(centred / (spread + 0.05)))

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        x = self.embed(crops)
        centred_box = 0.5 + x.new_tensor([-0.5, -0.5, 0.5, 0.5]) / MARGIN
        return self.classify(x), centred_box + 0.05 * self.refine(x)


class SignsFast(nn.Module):
    """Both halves under one set of weights. `zoo.predictors.signs_fast` runs them in turn.

    `exemplars` are the reader's embeddings of that many training crops. Prediction does not use
    them: fine-tuning rehearses them, so that new classes do not displace the old ones.
    """

    exemplars: Tensor

    def __init__(self, classes: int, hidden: int = 320, exemplars: int = 0) -> None:
        super().__init__()
        self.finder = Finder()
        self.reader = Reader(classes, hidden)
        self.register_buffer("exemplars", torch.zeros(exemplars, hidden), persistent=exemplars > 0)

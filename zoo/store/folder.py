"""A network's weights in a model folder.

Large tensors are stored as 8-bit integers with one scale per output channel (`NAME` and
`NAME.scale`), and come back as floats. Everything else is stored as it is.
"""

from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from zoo.errors import ModelError

WEIGHTS = "model.safetensors"
SCALE = ".scale"
SMALLEST_PACKED = 20_000  # smaller tensors are the sensitive ones, and cost little


def as_bytes(weight: Tensor, largest: int = 127) -> tuple[Tensor, Tensor]:
    """8-bit integers, and per output channel the scale that brings them back."""
    peak = weight.abs().amax(tuple(range(1, weight.ndim)), keepdim=True)
    scale = peak.clamp(min=1e-12) / largest
    return (weight / scale).round().to(torch.int8), scale


def pack(state: dict[str, Tensor]) -> dict[str, Tensor]:
    packed = {}
    for name, tensor in state.items():
        tensor = tensor.detach().cpu().contiguous()
        if tensor.ndim > 1 and tensor.numel() >= SMALLEST_PACKED:
            tensor, packed[name + SCALE] = as_bytes(tensor)
        packed[name] = tensor
    return packed


def unpack(packed: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: tensor * packed[name + SCALE] if name + SCALE in packed else tensor
        for name, tensor in packed.items()
        if not name.endswith(SCALE)
    }


def write_weights(network: nn.Module, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS).write_bytes(save(pack(network.state_dict())))


def check_weights(folder: Path) -> Path:
    """The weights file, if it is there and whole."""
    path = folder / WEIGHTS
    if not path.is_file():
        raise ModelError(f"{folder} has no {WEIGHTS}, and RoadLens reads no other kind of weights.")
    try:
        with safe_open(path, "pt"):
            return path
    except SafetensorError:
        raise ModelError(f"{path} is cut off or damaged: fetch it again.") from None


def read_weights(folder: Path) -> dict[str, Tensor]:
    return unpack(load_file(check_weights(folder)))


def load_weights(network: nn.Module, folder: Path) -> None:
    """Replace every weight of the network, or raise."""
    state = read_weights(folder)
    wanted = {name: tensor.shape for name, tensor in network.state_dict().items()}
    stored = {name: tensor.shape for name, tensor in state.items()}
    if misfits := sorted(name for name in wanted | stored if wanted.get(name) != stored.get(name)):
        raise ModelError(
            f"The weights in {folder} do not fit its config.json: {misfits[0]} is missing, "
            "unknown or of another shape."
        )
    network.load_state_dict(state)

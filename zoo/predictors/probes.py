"""How a predictor opens its eager network to those who explain it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from torch import Tensor, nn

Box = tuple[int, int, int, int]  # x1, y1, x2, y2
# "signed" takes what lowers a score from what raises it. "one-place" is for a score that is read
# at one place of a map, as a box's is.
Method = Literal["plain", "signed", "one-place"]


@dataclass(frozen=True)
class Probe[Output]:
    """What Grad-CAM needs."""

    inputs: Tensor  # normalised pictures
    layers: Sequence[nn.Module]  # one for each heatmap, in the order in which they run
    run: Callable[[Tensor], Output]  # the network on those inputs
    method: Method = "plain"


@dataclass(frozen=True)
class BranchOutputs:
    """A weather network's working on one picture."""

    logits: Tensor
    evidence: Tensor  # branches x classes: what each branch adds to the logits
    outdoors: float  # probabilities
    night: float | None
    road_features: Tensor  # C x h x w: what the road branch is given
    window: Box  # the part of the picture that the network saw


@dataclass(frozen=True)
class Stages:
    """A detector's attention modules. Each one's output is its gate or its weights."""

    channel_gates: dict[str, nn.Module]  # by neck block
    spatial_gates: dict[str, nn.Module]
    level_weights: dict[int, nn.Module]  # by stride


class Call(NamedTuple):
    input: Tensor
    output: Tensor


@contextmanager
def watching[Key](modules: Mapping[Key, nn.Module]) -> Iterator[dict[Key, Call]]:
    """A table that gets each module's latest call while the block lasts."""
    seen: dict[Key, Call] = {}

    def note(key: Key, _: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        seen[key] = Call(inputs[0], output)

    with ExitStack() as hooks:
        for key, module in modules.items():
            hooks.enter_context(module.register_forward_hook(partial(note, key)))
        yield seen

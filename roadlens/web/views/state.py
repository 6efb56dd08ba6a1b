"""A visitor's one state, and the views that are drawn from it.

The state lives in the browser (static/state.js). A view names the fields that it follows, and is
sent those alone. The browser asks for a view when they change, marks it until the answer comes,
and drops an answer if they have changed again meanwhile.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from roadlens.pipeline import MIN_SCORE
from roadlens.web.services.host import Host
from roadlens.web.services.lenses import ModelSet
from roadlens.web.services.photos import LOWEST_SCORE

HIGHEST_SCORE = 0.95
GRID = 40  # cells along each side of a painted mask
Name = Annotated[str, Field(max_length=1000)]
Layout = Literal["panel", "overlay"]
Amount = Annotated[float, Field(ge=0, le=1)]


class State(BaseModel):
    visitor: Name = ""  # random, and new at each visit
    photo: Name = ""
    clip: Name = ""
    models: ModelSet = "fast"
    threshold: float = Field(default=MIN_SCORE, ge=LOWEST_SCORE, le=HIGHEST_SCORE)
    language: Literal["en", "zh"] = "en"
    layout: Layout = "panel"
    large: Name = ""  # the figure that is opened large
    # Video and Live
    clip_layout: Layout = "panel"
    stopped: bool = False
    camera: bool = False
    # Inside
    label: Name = ""  # the weather class to explain; by default the answer
    road_branch: bool = True
    mask: str = Field(default="", pattern=f"^([01]{{{GRID * GRID}}})?$")  # by default the model's
    sign: int = Field(default=0, ge=0)
    stride: int = 8
    # The lab
    fog: Amount = 0
    rain: Amount = 0
    snow: Amount = 0
    darkness: Amount = 0
    blur: Amount = 0
    # Zoo
    first_model: Name = ""
    second_model: Name = ""
    # Not kept by the browser, but added to one request
    repeat: bool = False  # the view asked to be called again
    subject: str = ""  # what an action is about, or the camera's frame


@dataclass
class Answer:
    html: str = ""
    again: float | None = None  # seconds after which the view has more to show
    changes: dict[str, Any] = field(default_factory=dict)  # to the state
    problem: bool = False
    expired: bool = False  # the browser may send its file again
    data: Any = None  # of an action


Handler = Callable[[Host, State], str | Answer]


@dataclass(frozen=True)
class View:
    name: str
    lane: str
    follows: tuple[str, ...]
    handler: Handler

    def slot(self, placeholder: str = "") -> str:
        """Its place on the page."""
        follows = " ".join(self.follows)
        return f'<div id="{self.name}" class="slot" data-follows="{follows}">{placeholder}</div>'


VIEWS: dict[str, View] = {}


def view(lane: str, follows: str = "") -> Callable[[Handler], View]:
    """Register a function under its name. Without a slot it is an action, such as a download."""

    def register(handler: Handler) -> View:
        name = handler.__name__.replace("_", "-")
        VIEWS[name] = View(name, lane, tuple(follows.split()), handler)
        return VIEWS[name]

    return register

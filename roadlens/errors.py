"""The errors that are written for users. All of them are `RoadLensError`s."""

from zoo.errors import ModelError, RoadLensError

__all__ = ["DataError", "MediaError", "ModelError", "RoadLensError"]


class MediaError(RoadLensError):
    """A photo or video cannot be read."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)

    def __str__(self) -> str:
        return "Cannot read {}: {}.".format(*self.args)


class DataError(RoadLensError):
    """A data set, a label or a recipe is wrong."""

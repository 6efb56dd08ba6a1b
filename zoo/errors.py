"""The errors that are written for users."""

from pydantic import ValidationError


class RoadLensError(Exception):
    """Something that the user can mend. The message is one sentence that names the cause."""


class ModelError(RoadLensError):
    """A model cannot be found, read or run."""


def first_problem(error: ValidationError) -> str:
    """The first complaint of a failed validation, with the key that it is about."""
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"])
    return f"{key}: {problem['msg']}" if key else problem["msg"]

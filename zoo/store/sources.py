"""From a model's name to a folder on this machine: a shipped id, a folder or a Hub repository."""

import os
import re
from pathlib import Path

from zoo.errors import ModelError

SHIPPED = Path(__file__).parents[1] / "weights"
DEFAULTS = {"detector": "signs-fast", "segmenter": "road-fast", "weather": "rsfn"}
PAPERS = {"detector": "yolov5s-cbam-asff", "segmenter": "resnet18-ppm", "weather": "rsfn"}
OWN_IDS = ("signs-fast", "yolov5s-cbam-asff", "road-fast", "resnet18-ppm", "rsfn", "road-dinov2")
FILES = (
    "*.json *.safetensors *.model vocab.txt merges.txt README.md *.png".split()
)  # what is downloaded
Name = str | os.PathLike[str]


def locate(name: Name) -> Path:
    """The folder of a model, downloaded first if it is on the Hub."""
    if isinstance(name, str) and name in OWN_IDS:
        owner = os.environ.get("ROADLENS_ZOO")
        return download(f"{owner}/{name}") if owner else SHIPPED / name
    if Path(name).is_dir():
        return Path(name)
    if isinstance(name, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@\S+)?", name):
        return download(name)
    raise ModelError(
        f"{name} is not a folder, an owner/repo on the Hub, or one of {', '.join(OWN_IDS)}."
    )


def download(name: str) -> Path:
    """Into the Hub's standard cache, with its standard token. Never code, never pickles."""
    from huggingface_hub import errors, snapshot_download

    repository, _, revision = name.partition("@")
    try:
        folder = snapshot_download(repository, revision=revision or None, allow_patterns=FILES)
    except errors.GatedRepoError:
        cause = "it is gated: ask for access on its page, then run `hf auth login`"
    except errors.RevisionNotFoundError:
        cause = f"it has no revision {revision}"
    except errors.RepositoryNotFoundError:
        cause = "there is no such folder here and no such repository on the Hub, or it is private"
    except errors.LocalEntryNotFoundError:
        cause = "the Hub cannot be reached and the model is not in the cache"
    except errors.HfHubHTTPError as error:
        cause = f"the Hub answered {error.response.status_code}"
    except errors.HFValidationError:
        cause = "that is not a valid repository name"
    except Exception as error:  # the client's transport errors have no common base
        cause = f"the download broke off ({type(error).__name__}): try again"
    else:
        return Path(str(folder))
    raise ModelError(f"Cannot fetch {name}: {cause}.")

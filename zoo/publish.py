"""Uploading to the Hub, with its standard token."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi, errors

from zoo import loader
from zoo.errors import ModelError
from zoo.store.sources import OWN_IDS, SHIPPED


def upload(repository: str, files: Mapping[str, Path], kind: str = "model", **options: Any) -> str:
    """Create the repository if need be, and put the files in it in one commit."""
    api = HfApi()
    try:
        url = api.create_repo(repository, repo_type=kind, exist_ok=True, **options)
        operations = [CommitOperationAdd(name, path) for name, path in files.items()]
        api.create_commit(repository, operations, commit_message="Upload RoadLens", repo_type=kind)
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        cause = f"the Hub answered {status} ({error.server_message or 'no reason given'})"
        if status in (401, 403):
            cause += ": run `hf auth login` with a token that may write there"
    except errors.HFValidationError:
        cause = "that is not a valid repository name"
    except Exception as error:  # the client's transport errors have no common base
        cause = f"the Hub cannot be reached ({type(error).__name__})"
    else:
        return str(url)
    raise ModelError(f"Cannot upload to {repository}: {cause}.")


def publish(owner: str, models: Sequence[str] = (), private: bool = False) -> list[str]:
    """Upload shipped models or folders as `owner/NAME`: what ROADLENS_ZOO=owner then pulls."""
    folders = [SHIPPED / name if name in OWN_IDS else Path(name) for name in models or OWN_IDS]
    names = [loader.describe(f).training.get("recipe") or f.resolve().name for f in folders]
    kinds = (".json", ".safetensors", ".md", ".png", ".onnx")
    return [
        upload(
            f"{owner}/{name}",
            {path.name: path for path in sorted(folder.iterdir()) if path.suffix in kinds},
            private=private,
        )
        for name, folder in zip(names, folders, strict=True)
    ]

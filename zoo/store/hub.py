"""The Hub, through its standard client, cache and token."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from zoo.errors import ModelError

# What is downloaded: never code, and never pickles.
FILES = "*.json *.safetensors *.model vocab.txt merges.txt README.md *.png".split()


class HubError(ModelError):
    def __init__(self, attempt: str, cause: str) -> None:
        super().__init__(attempt, cause)
        self.cause = cause

    def __str__(self) -> str:
        return "Cannot {}: {}.".format(*self.args)


def _snapshot(name: str, **options: Any) -> Path:
    from huggingface_hub import snapshot_download

    repository, _, revision = name.partition("@")
    folder = snapshot_download(
        repository, revision=revision or None, allow_patterns=FILES, **options
    )
    return Path(str(folder))


def cached(name: str) -> Path | None:
    """The folder of `owner/repo@revision` if it has been downloaded whole. It makes no request."""
    from huggingface_hub import errors

    try:
        folder = _snapshot(name, local_files_only=True)
    except (errors.LocalEntryNotFoundError, errors.HFValidationError):
        return None
    return folder if any(folder.glob("*.safetensors")) else None


def download(name: str) -> Path:
    """The folder of `owner/repo@revision`, brought up to date if the Hub can be reached."""
    from huggingface_hub import errors

    try:
        return _snapshot(name)
    except errors.GatedRepoError:
        cause = "it is gated: ask for access on its page, then run `hf auth login`"
    except errors.RevisionNotFoundError:
        cause = f"it has no revision {name.partition('@')[2]}"
    except errors.RepositoryNotFoundError:
        cause = "the Hub has no such repository, or it is private"
    except errors.LocalEntryNotFoundError:
        cause = "the Hub cannot be reached and the model is not in the cache"
    except errors.HfHubHTTPError as error:
        cause = f"the Hub answered {error.response.status_code}"
    except errors.HFValidationError:
        cause = "that is not a valid repository name"
    except Exception as error:  # the client's transport errors have no common base
        cause = f"the download broke off ({type(error).__name__}): try again"
    raise HubError(f"fetch {name}", cause)


def upload(
    repository: str,
    files: Mapping[str, Path | bytes],
    kind: str = "model",
    private: bool = False,
    hardware: str | None = None,
) -> str:
    """Put the files in one commit into a model repository or a Gradio "space", made if need be."""
    from huggingface_hub import CommitOperationAdd, HfApi, errors

    api, attempt = HfApi(), f"upload to {repository}"
    space: dict[str, Any] = {"space_sdk": "gradio", "space_hardware": hardware}
    try:
        # For a repository that exists, this call ignores `private` and the hardware.
        url = api.create_repo(
            repository,
            repo_type=kind,
            private=private or None,
            exist_ok=True,
            **(space if kind == "space" else {}),
        )
        if private and not api.repo_info(url.repo_id, repo_type=kind).private:
            raise HubError(
                attempt,
                "it exists and is public: make it private in its settings, or use another name",
            )
        if hardware:
            api.request_space_hardware(url.repo_id, hardware)  # type: ignore[arg-type]
        operations = [CommitOperationAdd(name, content) for name, content in files.items()]
        api.create_commit(url.repo_id, operations, commit_message="Upload RoadLens", repo_type=kind)
        return str(url)
    except HubError:
        raise
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        cause = f"the Hub answered {status} ({error.server_message or 'no reason given'})"
        if status in (401, 403):
            cause += ": run `hf auth login` with a token that may write there"
    except errors.HFValidationError:
        cause = "that is not a valid repository name"
    except ValueError as error:  # such as a card that the Hub refuses
        cause = " ".join(str(error).replace(".\n-", ":").split()).rstrip(".")
    except Exception as error:  # the client's transport errors have no common base
        cause = f"the Hub cannot be reached ({type(error).__name__})"
    raise HubError(attempt, cause)

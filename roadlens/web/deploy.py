"""A Space from this checkout. It goes through the Hub client, since a git push refuses the weights."""

from pathlib import Path

from roadlens.errors import RoadLensError
from roadlens.examples.real import BUNDLED, SOURCES, download_examples, examples_cache
from zoo.store.hub import upload

ROOT = Path(__file__).parents[2]
FILES = ("README.md", "LICENSE", "app.py", "requirements.txt", "packages.txt")
FOLDERS = ("modeling", "zoo", "roadlens", "docs")
KINDS = ".py .json .toml .csv .txt .html .css .js .svg .md .safetensors .png .jpg".split()


def space_files() -> dict[str, Path]:
    """Name in the Space -> file here. It is a list of what may go, so nothing else in the folder does."""
    if not all((ROOT / name).is_file() for name in FILES):
        raise RoadLensError(
            "Deploying needs a checkout of RoadLens, installed with `pip install -e .`."
        )
    paths = [ROOT / name for name in FILES]
    paths += sorted(
        p for folder in FOLDERS for p in (ROOT / folder).rglob("*") if p.suffix in KINDS
    )
    files = {path.relative_to(ROOT).as_posix(): path for path in paths}
    files = {name: path for name, path in files.items() if "/." not in name}
    bundled = BUNDLED.relative_to(ROOT).as_posix()
    return files | {
        f"{bundled}/{source.file}": examples_cache() / source.file for source in SOURCES
    }


def deploy(space: str, hardware: str | None = None, private: bool = False) -> str:
    files = space_files()
    download_examples()
    return upload(space, files, "space", private, hardware)

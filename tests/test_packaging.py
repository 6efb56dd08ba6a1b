import json
import os
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT
from huggingface_hub import SpaceCard
from packaging.requirements import Requirement
from serving import fenced

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
DEPENDENCIES = PROJECT["dependencies"]


def test_the_spaces_requirements_are_the_projects():
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    listed = [Requirement(line) for line in lines if line and not line.startswith("#")]
    wanted = list(map(Requirement, DEPENDENCIES + PROJECT["optional-dependencies"]["transformers"]))
    assert [r.name for r in listed] == [r.name for r in wanted]
    for ours, space in zip(wanted, listed, strict=True):
        assert set(ours.specifier) <= set(space.specifier)
        assert ours == space or ours.name == "torch"  # which ZeroGPU caps


def test_the_readme_configures_a_space():
    card = SpaceCard.load(ROOT / "README.md").data
    assert (card.sdk, card.python_version, card.app_file) == ("gradio", "3.12", "app.py")
    (gradio,) = (r for r in map(Requirement, DEPENDENCIES) if r.name == "gradio")
    assert card.sdk_version in gradio.specifier


@pytest.mark.parametrize("name", ["zoo.py", "modeling/__init__.py"])
def test_a_users_file_that_hides_one_of_our_packages_is_named(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    command = [sys.executable, "-c", "import roadlens"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"{os.path.normpath(name)} hides RoadLens's own" in done.stderr.splitlines()[-1]


def test_an_install_does_the_main_job_elsewhere_with_no_network(photo, drive, tmp_path):
    """pip builds the wheel: from the git URL in a checkout, otherwise from the folder."""
    source = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else ROOT
    site = tmp_path / "site"
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--no-build-isolation",
            "--target",
            site,
            source,
        ],
        check=True,
    )
    program = "import zoo, os; assert 'site' in zoo.__file__.split(os.sep);"
    program += "from roadlens.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "analyze", photo, drive, "--json", "--heatmaps"],
        cwd=tmp_path,
        env=fenced(tmp_path, paths=[os.fspath(site)]),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert [len(json.loads(line)["signs"]) for line in done.stdout.splitlines()] == [2, 3]
    assert (site / "roadlens/web/static/style.css").exists() and not (tmp_path / "escapes").exists()

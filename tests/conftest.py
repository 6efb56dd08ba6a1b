import os
from pathlib import Path

import pytest
from hypothesis import settings

import roadlens
from roadlens.examples.drawn import drawn_example
from roadlens.media.photo import read_photo

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
for name in [
    name for name in os.environ if name.startswith("ROADLENS_") and name != "ROADLENS_CACHE"
]:
    del os.environ[name]
os.environ["OMP_WAIT_POLICY"] = "passive"  # or idle threads spin on the core of another process


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory, worker_id):
    """One for all of this run's processes. Not the user's own, unless ROADLENS_CACHE says so."""
    own = tmp_path_factory.getbasetemp()
    common = own if worker_id == "master" else own.parent
    os.environ.setdefault("ROADLENS_CACHE", str(common / "cache"))


@pytest.fixture(scope="session")
def lens():
    return roadlens.Lens(device="cpu")


@pytest.fixture(scope="session")
def photo():
    """A sunny road with a speed limit 60 on the right and a no-stopping sign on the left."""
    return drawn_example("sunny").path


@pytest.fixture(scope="session")
def picture(photo):
    return read_photo(photo)


@pytest.fixture(scope="session")
def drive():
    """Four seconds past an 80, a no-stopping sign and a 50."""
    return drawn_example("drive").path


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the project's data is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def server():
    from serving import running_page

    with running_page() as page:
        yield page

"""Visitors' files: limits in all and for each, expiry, and what a killed server leaves."""

import asyncio
import tempfile
import time

import httpx
import pytest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.routing import Route

from roadlens import RoadLensError
from roadlens.web.guard import Guard
from roadlens.web.services.cache import Cache
from roadlens.web.services.storage import LOCK, PREFIX, ExpiredError, Storage


@pytest.fixture
def storage(monkeypatch, tmp_path):
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    storage = Storage(keep_seconds=600, total_bytes=1000, visitor_bytes=500)
    yield storage
    storage.close()


def stored(storage, name, size):
    """A file as Gradio stores an upload."""
    path = storage.root / name / "file"
    path.parent.mkdir()
    path.write_bytes(bytes(size))
    return path


def uploaded(storage, visitor, name, size=200):
    return storage.upload(str(stored(storage, name, size)), visitor)


def names(storage):
    return {path.name for path in storage.root.iterdir()} - {LOCK}


def test_a_visitor_over_their_share_loses_only_their_own_oldest(storage):
    uploaded(storage, "bo", "bo1")
    for name in ("al1", "al2", "al3"):
        uploaded(storage, "al", name)
    assert names(storage) == {"bo1", "al2", "al3"}
    with pytest.raises(ExpiredError):
        storage.upload(str(storage.root / "al1" / "file"), "al")


def test_a_full_server_deletes_the_least_recently_used(storage):
    first, *_ = [uploaded(storage, visitor, visitor, 300) for visitor in "abc"]
    storage.upload(str(first), "a")
    uploaded(storage, "d", "d", 300)
    assert names(storage) == {"a", "c", "d"}


def test_a_growing_result_is_refused_before_files_in_use_are_deleted(storage):
    clip, folder = uploaded(storage, "al", "clip"), storage.new_folder("al")
    with storage.holding(clip, folder):
        (folder / "video").write_bytes(bytes(301))
        with pytest.raises(RoadLensError, match="one visitor"):
            storage.check("al", folder)
        storage.forget(folder, "al")
        assert folder.exists()
    assert names(storage) == {"clip"}


def test_an_upload_of_two_visitors_stays_until_both_have_replaced_it(storage):
    path = uploaded(storage, "al", "same")
    storage.upload(str(path), "bo")
    storage.forget(path, "al")
    assert path.exists()
    storage.forget(path, "bo")
    assert not path.exists()


def test_uploads_that_nobody_analyses_count_too(storage):
    async def store(request):
        name = request.query_params["name"]
        return JSONResponse([str(stored(storage, name, len(await request.body())))])

    async def signed_in(request):
        return True

    async def unsized(size):
        yield bytes(size)

    async def statuses(*contents):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as http:
            address = "http://127.0.0.1/gradio_api/upload?name="
            return [
                (await http.post(f"{address}{name}", content=content)).status_code
                for name, content in enumerate(contents)
            ]

    routes = [Route("/gradio_api/upload", store, methods=["POST"])]
    app = Starlette(routes=routes, middleware=[Middleware(Guard, storage, 100, True)])
    app.is_authenticated = signed_in
    answers = asyncio.run(statuses(*[bytes(400)] * 3, bytes(1001), unsized(100), unsized(101)))
    assert answers == [200, 200, 200, 507, 200, 413] and names(storage) == {"1", "2", "4"}


def test_old_files_are_deleted_unless_in_use(storage, monkeypatch):
    busy = uploaded(storage, "al", "busy")
    uploaded(storage, "al", "old")
    (storage.root / "broken-off").touch()
    with storage.holding(busy):
        later = time.time() + 601
        monkeypatch.setattr(time, "time", lambda: later)
        uploaded(storage, "bo", "new")
        storage.sweep()
    assert names(storage) == {"busy", "new"} and storage.root.stat().st_mode & 0o077 == 0


def test_only_uploads_are_opened(storage, photo):
    for name in (photo, storage.root / "a" / ".." / ".." / "b", storage.root / LOCK, None, "a\0"):
        with pytest.raises(RoadLensError, match="opens nothing else"):
            storage.upload(name and str(name), "al")


def test_a_start_deletes_what_a_killed_server_left_but_not_a_running_ones(storage, tmp_path):
    killed = tmp_path / f"{PREFIX}killed"
    (killed / "results" / ".partial-a").mkdir(parents=True)
    (killed / LOCK).touch()
    kept = uploaded(storage, "al", "kept")
    Storage(600, 1000, 500).close()
    assert kept.exists() and not killed.exists()


def test_the_cache_keeps_to_its_size(picture):
    cache, made = Cache(2.5 * picture.nbytes, keep_seconds=600), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key) or picture)
    assert made == ["a", "b", "c", "b"]

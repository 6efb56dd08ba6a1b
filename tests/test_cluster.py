"""`roadlens survey --cluster` on a real scheduler and two workers, each a process on loopback."""

import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from footage import table, write_photo
from helpers import run

from roadlens.errors import ModelError, RoadLensError
from roadlens.jobs.survey.findings import Settings
from roadlens.jobs.survey.store import Store
from zoo.store.sources import SHIPPED

distributed = pytest.importorskip("distributed", reason="the cluster extra is not installed")


@pytest.fixture
def start_node(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    with ExitStack() as stack:

        def start(*scheduler):
            command = [sys.executable, Path(__file__).with_name("dask_node.py"), *scheduler]
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.kill)
            return process.stdout.readline().decode().strip(), process

        yield start


def listening(pid=None):
    sockets = psutil.Process(pid).net_connections()
    return {f"tcp://{s.laddr.ip}:{s.laddr.port}" for s in sockets if s.status == "LISTEN"}


def test_a_worker_killed_midway_loses_and_doubles_no_row(
    start_node, picture, drive, tmp_path, monkeypatch
):
    card = tmp_path / "card"
    card.mkdir()
    for number in range(3):
        write_photo(card / f"{number}.jpg", picture)
        shutil.copy(drive, card / f"{number}.mp4")
    (card / "broken.jpg").touch()
    run("survey", card, "--out", tmp_path / "here")

    address, scheduler = start_node()
    workers = dict(start_node(address) for _ in range(2))
    for own, process in {address: scheduler, **workers}.items():
        assert listening(process.pid) == {own}
    ports, killed, save = listening(), [], Store.save

    def save_then_kill(store, path, outcome):
        """After the first result, kills a worker that is in the middle of a file."""
        save(store, path, outcome)
        while not killed:
            assert listening() == ports
            busy = watcher.run(lambda dask_worker: dask_worker.state.executing_count)
            killed.extend([worker for worker, count in busy.items() if count][:1])
            assert any(watcher.processing().values())
            time.sleep(0.01)
        workers[killed[0]].kill()

    monkeypatch.setattr(Store, "save", save_then_kill)
    monkeypatch.chdir(SHIPPED)  # the workers are elsewhere, and must find a relative model folder
    options = "--cluster", address, "--weather", "./rsfn"
    with distributed.Client(address, set_as_default=False) as watcher:
        result = run("survey", card, "--out", tmp_path / "there", *options)
        assert list(watcher.nthreads()) == [worker for worker in workers if worker not in killed]
    assert "1 file failed" in result.stdout and "the file is empty" in result.stderr
    for name in ("signs.csv", "weather.csv"):
        rows = table(tmp_path / "there" / name)
        assert rows == table(tmp_path / "here" / name) and len({r["source"] for r in rows}) == 6

    def save_then_cut(store, path, outcome):
        save(store, path, outcome)
        scheduler.kill()

    monkeypatch.setattr(Store, "save", save_then_cut)
    with pytest.raises(RoadLensError, match="broke off"):
        run("survey", card, "--out", tmp_path / "cut", "--cluster", address)


def test_a_worker_with_other_models_is_refused(photo):
    from roadlens.jobs.survey.cluster import _examine_on_worker

    theirs = Settings("signs-fast", None, None, 0.5)
    with pytest.raises(ModelError, match="other models"):
        _examine_on_worker(theirs, Settings(None, None, "rsfn", 0.5).fingerprint, photo)


def test_an_empty_address_starts_no_cluster(photo, tmp_path):
    with pytest.raises(RoadLensError, match="address is empty"):
        run("survey", photo, "--out", tmp_path, "--cluster", "")

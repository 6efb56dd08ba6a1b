import threading

import numpy as np
import pytest

from roadlens.media.background import in_pairs
from roadlens.results import Road
from roadlens.video.refresh import RefreshPolicy


def refreshes(creep):
    """How often a brightening clip gets a new mask, if the road's edge moves by `creep` rows."""
    policy, road, count = RefreshPolicy(), None, 0
    for frame in range(100):
        if policy.decide(np.full((90, 160, 3), 2 * frame, np.uint8), frame / 25).road:
            count += 1
            rows = np.arange(100.0, dtype=np.float32)[:, None] - 50.5 - creep * (count % 2)
            fresh = Road(np.tile(rows, 160), 160, 90)
            policy.compare(road or fresh, fresh)
            road = fresh
    return count


def test_masks_are_kept_for_longer_only_while_they_hold():
    assert refreshes(0) < 30 and refreshes(3) >= 48


def test_paired_jobs_run_at_once_and_keep_their_order():
    second_began = threading.Event()
    jobs = [lambda: second_began.wait(20), second_began.set, lambda: "last"]
    assert list(in_pairs(iter(jobs))) == [True, None, "last"]
    with pytest.raises(ZeroDivisionError):
        list(in_pairs(iter([lambda: 1 / 0])))

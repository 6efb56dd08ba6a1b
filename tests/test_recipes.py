import re

import pytest
from helpers import ROOT

from roadlens import DataError
from roadlens.training.recipe import CARDS, load_recipe, recipe_names

STAGED = """
task = "finder"
architecture = "sign-finder"
schedule = { steps = 9, slow = { fine = 0.5 } }
data = { side = 64 }
about = { summary = "Mine." }
[[stages]]
name = "one"
[[stages]]
name = "two"
task = "reader"
schedule.lr = 0.5
data.finder = "one"
"""


def written(tmp_path, text, *settings):
    (tmp_path / "mine.toml").write_text(text)
    return load_recipe(str(tmp_path / "mine.toml"), settings)


def test_recipes_load_and_settings_are_checked():
    assert all(load_recipe(name).name == name for name in recipe_names())
    assert all(load_recipe(card.stem).about.credits for card in CARDS.iterdir())
    signs, weather = (load_recipe(name).schedule for name in ("yolov5s-paper", "rsfn-paper"))
    assert (signs.optimizer, signs.lr, signs.epochs, signs.batch) == ("sgd", 0.01, 200, 16)
    assert (weather.lr, weather.gamma, weather.epochs, weather.batch) == (0.001, 0.9, 20, 8)
    assert load_recipe("rsfn", ["schedule.steps=7", "start=my/model"]).schedule.steps == 7
    with pytest.raises(DataError, match=r"schedule\.stpes"):
        load_recipe("rsfn", ["schedule.stpes=7"])


def test_a_stage_overrides_the_top_and_a_setting_overrides_both(tmp_path):
    two = written(tmp_path, STAGED, "schedule.slow.head=2", "stages.one.schedule.steps=3")
    (one,) = two.earlier
    assert (one.task, one.schedule.steps, one.data) == ("finder", 3, {"side": 64})
    assert (two.task, two.schedule.steps, two.schedule.lr) == ("reader", 9, 0.5)
    assert two.data == {"side": 64, "finder": "one"} and two.about.summary == "Mine."
    assert one.schedule.lr_scale == two.schedule.lr_scale == {"fine": 0.5, "head": 2}


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (STAGED.replace('name = "two"', 'name = "one"'), [], "each stage needs its own name"),
        (
            STAGED.replace("schedule.lr", "schedule.rl"),
            [],
            r"stage two of mine\.toml .* schedule\.rl",
        ),
        (STAGED, ["stages.three.seed=1"], "no stage 'three'"),
    ],
)
def test_a_bad_stage_is_named(tmp_path, text, settings, message):
    with pytest.raises(DataError, match=message):
        written(tmp_path, text, *settings)


def test_the_manuals_recipe_loads(tmp_path):
    manual = (ROOT / "docs/training.md").read_text()
    whole = written(tmp_path, re.search(r"```toml\n(.*?)```", manual, re.S)[1])
    assert whole.start == whole.earlier[0].stage and whole.schedule.batch == 10


def test_a_recipe_takes_the_data_keys_that_it_lacks_from_the_one_that_it_is_like():
    like = load_recipe("tune-road", ["data.like=road-fast", "data.folder=mine"])
    assert like.data == load_recipe("road-fast").data | {"folder": "mine"}
    with pytest.raises(DataError, match="'nothing', which is not a shipped recipe"):
        load_recipe("tune-road", ["data.like=nothing"])

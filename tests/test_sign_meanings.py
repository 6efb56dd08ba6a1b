import pytest

from roadlens.drawing.sign_art import OUTLINES
from roadlens.signs import CODES, MEANINGS, TT100K_45, UNKNOWN, as_code, family, meaning, sign_name
from roadlens.signs.meanings import read_table
from roadlens.signs.names import label_in
from zoo.catalogue import catalogue


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("stop", "ps"),
        ("Stop Sign", "ps"),
        ("Speed Limit 50", "pl50"),
        ("speedLimit25", "pl25"),
        ("Speed limit (60km/h)", "pl60"),
        ("PL50", "pl50"),
        ("限速 80", "pl80"),
        ("height_limit_4.50m", "ph4.5"),
        ("no-U-turn", "p5"),
        ("Yield", "pg"),
        ("14-stop", "ps"),
        ("06-restriction-ends-80", "pr80"),
        ("27-pedestrian-crossing", "w57"),
        ("pedestrian crossing", "ip"),
        ("regulatory--maximum-speed-limit-45--g3", "pl45"),
        ("warning--crossroads--g1", "priority-at-junction"),
        ("warning--pedestrians-crossing--g4", "w57"),
        ("information--pedestrians-crossing--g1", "ip"),
        ("p22", "p18"),
    ],
)
def test_class_names_are_matched_to_codes(name, code):
    assert as_code(name) == code


@pytest.mark.parametrize("name", ["speedlimit", "traffic light", "car", "50", "sign", "a--b", ""])
def test_a_name_that_means_no_one_sign_stays(name):
    assert as_code(name) == name


def test_every_code_and_name_leads_back_to_its_own_meaning():
    for code in CODES:
        assert {as_code(n) for n in (code, sign_name(code), sign_name(code, "zh"))} == {code}


def test_the_table_is_consistent():
    assert set(TT100K_45) < set(CODES) and len(CODES) == len(set(CODES))
    for row in MEANINGS.values():
        assert row.family in UNKNOWN and row.shape in OUTLINES
        assert bool(row.numbers) == ("#" in row.code)
        assert not row.mirror or MEANINGS[row.mirror].mirror == row.code
        if "left" in row.en and row.mirror not in ("", row.code):
            assert MEANINGS[row.mirror].en == row.en.replace("left", "right")
    drawings = [name for row in MEANINGS.values() for name in row.mapillary]
    assert len(drawings) == len(set(drawings))


def test_an_older_models_merged_code_keeps_a_name_and_a_family():
    assert (sign_name("p22"), family("p22")) == (sign_name("p18"), "po")
    assert (sign_name("my-sign"), family("my-sign")) == ("my-sign", None)


def test_detrs_objects_have_chinese_names_and_are_still_no_signs():
    (detr,) = (entry for entry in catalogue() if entry.name == "facebook/detr-resnet-50")
    assert {name for name in detr.config.classes if sign_name(name, "zh").isascii()} == {"N/A"}
    assert (sign_name("bus"), sign_name("bus", "zh"), family("bus")) == ("bus", "公交车", None)
    assert sign_name("my-cone", "zh") == "my-cone"


def test_classes_of_public_data_sets_mean_known_signs():
    for row in read_table("data_set_classes.csv"):
        assert all(meaning(code) for code in row["codes"].split())
    any_limit = label_in("kaggle-road-sign", "speedlimit")
    assert any_limit.allows("pl40") and not any_limit.allows("pr40")
    assert label_in("us-tiny-lisa", as_code("pedestrianCrossing")).codes == ("w57",)

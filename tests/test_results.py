import numpy as np
import pytest

from roadlens import Scene, Weather

CLASSES = ("sunny", "cloudy", "rainy", "foggy", "snowy")


def weather(*probabilities, **others):
    return Weather(dict(zip(CLASSES, probabilities, strict=True)), **others)


@pytest.mark.parametrize(
    ("night", "light", "label", "confidence"),
    [(None, None, "rainy", 0.35), (0.1, "day", "rainy", 0.35), (0.9, "night", "dry", 0.62)],
)
def test_sunny_and_cloudy_are_summed_at_night(night, light, label, confidence):
    found = weather(0.3, 0.32, 0.35, 0.02, 0.01, night=night)
    assert (found.light, found.label, found.unsure) == (light, label, confidence < 0.6)
    assert found.confidence == pytest.approx(confidence)
    assert found.to_dict() == {"label": label, "light": light, "probabilities": found.probabilities}
    scene = Scene(np.zeros((90, 160, 3), np.uint8), [], None, found)
    assert np.asarray(scene.plot()).any() and np.asarray(scene.plot(panel=True)).any()


def test_rain_stays_rain_at_night_and_indoors_has_no_label():
    assert weather(0.1, 0.1, 0.8, 0, 0, night=1).label == "rainy"
    indoors = weather(1, 0, 0, 0, 0, outdoors=0.2, night=1)
    assert (indoors.label, indoors.confidence) == (None, 0.8)


def test_the_light_is_smoothed_with_the_rest():
    day, night = (weather(1, 0, 0, 0, 0, night=n) for n in (0, 1))
    assert [day.blend(night, share).label for share in (0.3, 0.7)] == ["sunny", "dry"]
    assert weather(1, 0, 0, 0, 0).blend(weather(0, 1, 0, 0, 0), 0.5).light is None

"""From frames to answers: signs, road and weather, with our models and other people's."""

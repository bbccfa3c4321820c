"""How the camera moves: rest, shake, pans, zooms and cuts."""

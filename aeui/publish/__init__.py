"""`aelab publish`: the lessons as a static site that replays recorded runs."""

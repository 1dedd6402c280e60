"""A search for the settings that best serve a goal, within a budget."""

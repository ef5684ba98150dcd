"""Files out: whole or not at all, with text that stays text."""

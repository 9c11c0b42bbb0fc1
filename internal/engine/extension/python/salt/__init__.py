"""Brine's own stand-in for the parts of Salt that extensions commonly import."""

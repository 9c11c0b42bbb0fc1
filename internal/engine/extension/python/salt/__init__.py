"""Brine's own stand-in for the parts of Salt that extensions commonly import."""

from brine_bridge.lazy import import_on_use

import_on_use(__name__)

"""The libraries that Salt bundles."""

from brine_bridge.lazy import import_on_use

import_on_use(__name__)

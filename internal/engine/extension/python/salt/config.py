"""The configuration of the daemon that runs the extension, whatever path is given."""

from typing import Any, Dict

from brine_bridge import state


def minion_config(path: Any = None, *args: Any, **kwargs: Any) -> Dict[str, Any]:
    return state.opts.copy()


master_config = client_config = minion_config

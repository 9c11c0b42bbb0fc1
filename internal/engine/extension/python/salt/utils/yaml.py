"""YAML, read and written by Brine, so that the host needs no PyYAML."""

from typing import IO, Any, Optional

from brine_bridge.link import link
from salt.exceptions import CommandExecutionError
from salt.utils.stringutils import to_str


class YAMLError(Exception):
    """The text is not YAML."""


def safe_load(stream: Any, Loader: Any = None) -> Any:
    try:
        return link.ask("load_yaml", text=to_str(stream.read() if hasattr(stream, "read") else stream))
    except CommandExecutionError as error:
        raise YAMLError(error.message) from None


def safe_dump(value: Any, stream: Optional[IO[str]] = None, **kwargs: Any) -> Optional[str]:
    flow = [False, True, None].index(kwargs.get("default_flow_style"))  # the order of yaml.Flow
    text: str = link.ask("dump_yaml", value=value, flow=flow, indent=kwargs.get("indent"), width=kwargs.get("width"))
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump

"""Which system this is."""

import os
import sys


def is_linux() -> bool:
    return sys.platform.startswith("linux")


def is_windows() -> bool:
    return sys.platform.startswith("win")


def is_darwin() -> bool:
    return sys.platform.startswith("darwin")


def is_freebsd() -> bool:
    return sys.platform.startswith("freebsd")


def is_netbsd() -> bool:
    return sys.platform.startswith("netbsd")


def is_openbsd() -> bool:
    return sys.platform.startswith("openbsd")


def is_sunos() -> bool:
    return sys.platform.startswith("sunos")


def is_aix() -> bool:
    return sys.platform.startswith("aix")


def is_smartos() -> bool:
    return is_sunos() and os.uname().version.startswith("joyent_")


def is_aarch64() -> bool:
    return os.uname().machine == "aarch64"


def is_proxy() -> bool:
    """Brine has no proxy minions."""
    return False

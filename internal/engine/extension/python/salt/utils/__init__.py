"""Helpers, under their present names and those that they had before Salt 2018.3."""

from brine_bridge.lazy import import_on_use

MOVED = {
    "args": "clean_kwargs shlex_split",
    "data": "compare_dicts compare_lists exactly_one is_list is_true repack_dictlist traverse_dict_and_list",
    "decorators": "memoize",
    "files": "flopen fopen mkstemp rm_rf safe_rm",
    "functools": "alias_function namespaced_function",
    "hashutils": "get_hash",
    "path": "check_or_die which which_bin",
    "platform": "is_aix is_darwin is_freebsd is_linux is_netbsd is_openbsd is_proxy is_smartos is_sunos is_windows",
    "stringutils": "to_bytes to_str to_unicode",
    "versions": "version_cmp warn_until",
}

import_on_use(
    __name__,
    {
        "compare_versions": "versions.compare",
        "traverse_dict": "data.traverse_dict_and_list",
        **{name: f"{module}.{name}" for module, names in MOVED.items() for name in names.split()},
    },
)

"""A custom module in which each function checks one part of the salt package."""

import os
import tempfile

import salt.utils


def imports():
    import salt.config, salt.exceptions, salt.loader, salt.version

    assert salt.version.__version_info__ >= (3006,)
    assert salt.loader.minion_mods(salt.config.minion_config("/etc/salt/minion"))["test.ping"]()
    assert salt.loader.grains(__opts__)["os"] == "Debian"
    assert issubclass(salt.exceptions.SaltInvocationError, TypeError)
    for old_name in " ".join(salt.utils.MOVED.values()).split():
        assert callable(getattr(salt.utils, old_name))
    assert not hasattr(salt.utils, "vmware")


def six():
    from salt.ext import six
    from salt.ext.six.moves import configparser, range, urllib
    from salt.ext.six.moves.http_client import HTTPConnection
    from salt.ext.six.moves.urllib.parse import quote

    assert list(six.iteritems({1: 2})) == [(1, 2)] and isinstance("", six.string_types)
    assert list(range(1)) == [0] and configparser.ConfigParser and HTTPConnection.default_port == 80
    assert quote("a b") == urllib.parse.quote("a b") == six.moves.urllib_parse.quote("a b") == "a%20b"


def files_and_paths():
    with tempfile.TemporaryDirectory() as folder:
        path = salt.utils.files.mkstemp(dir=folder)
        with salt.utils.flopen(path, "w") as file:
            file.write("\u00e9")
        assert salt.utils.hashutils.get_hash(path) == salt.utils.hashutils.sha256_digest("\u00e9")
        salt.utils.files.rm_rf(path)
        assert not os.listdir(folder)
    assert salt.utils.path.join("/a", "/b/../c") == "/a/c"
    assert salt.utils.which_bin(["no-such-program", "sh"]).endswith("/sh")
    assert salt.utils.files.normalize_mode(644) == "0644"


def formats():
    assert salt.utils.yaml.safe_load("{a: yes, 1: [b]}") == {"a": True, 1: ["b"]}
    assert salt.utils.yaml.safe_dump({"a": [1]}, default_flow_style=False) == "a:\n- 1\n"
    assert salt.utils.json.dumps(__pillar__) == '{"port": 80}'
    assert salt.utils.json.find_json('[warn] noise\n {"a":\n1}\nmore') == {"a": 1}


def nested_values():
    data, dictupdate = salt.utils.data, salt.utils.dictupdate
    tree = {"a": [{"b": {1: "x"}}, "y"]}
    assert [data.traverse_dict_and_list(tree, key, "-") for key in ("a:b:1", "a:-1", "a:2", "a:1:z")] == list("xy--")
    assert data.decode({b"a": (b"b", b"\xff")}, keep=True) == {"a": ["b", b"\xff"]}
    assert list(map(data.is_true, ["True", "yes", "1", -1, []])) == [True, False, True, False, False]
    assert data.compare_dicts({"a": 1, "b": 2}, {"b": 2}) == {"a": {"old": 1, "new": ""}}
    assert data.repack_dictlist(["a", {"b": 1}]) == {"a": None, "b": 1}
    first = {"a": {"b": [1]}}
    assert dictupdate.merge(first, {"a": {"b": [1, 2], "c": 3}}, merge_lists=True) == {"a": {"b": [1, 2], "c": 3}}
    assert first == {"a": {"b": [1]}}


def text():
    versions = salt.utils.versions
    assert versions.LooseVersion("1.10") > versions.LooseVersion("1.9") > "1.8rc1"
    assert versions.compare("2:1.0", "<", "1.1", ignore_epoch=True)
    assert list(salt.utils.itertools.split("a\n\nb\n", "\n")) == ["a", "", "b"]
    assert salt.utils.stringutils.dequote("'a'") == "a" and salt.utils.args.split_input("a, b") == ["a", "b"]
    assert salt.utils.network.in_subnet("10.0.0.0/8", ["::1", "10.1.2.3"]) and not salt.utils.network.is_ipv4("::1")


def decorators():
    from salt.utils.decorators import depends, memoize, path

    assert memoize(object)() is not None and depends("absent")(text) is None and depends("os")(text) is text
    calls = []
    counted = memoize(lambda n: calls.append(n))
    counted(1), counted(1), counted(2)
    assert calls == [1, 2]
    try:
        path.which("no-such-program")(text)()
    except salt.exceptions.CommandNotFoundError:
        return
    raise AssertionError("it ran without its program")

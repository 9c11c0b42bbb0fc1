"""An execution module that times formulas' templates in Salt's own Jinja2 environment."""

from __future__ import annotations

import copy
import functools
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import salt.utils.msgpack
import salt.utils.templates

import salt.utils.yaml

Map = dict[str, Any]

# Salt's loader supplies these.
__grains__: Any
__opts__: Any
__pillar__: Any
__salt__: Any

NETWORK_FILTERS = ("http_query", "dns_check", "connection_check")
TEMPLATE_OPTS = ("id", "__cli", "test", "file_client", "config_dir", "conf_file")


def measure(folder: str, functions: list[str], batches: int, batch_size: int, report: str) -> None:
    """Write a msgpack report on each formula in folder. Templates may call only the given functions."""
    grains = copy.deepcopy(__grains__.value())
    opts = {name: __opts__[name] for name in TEMPLATE_OPTS if name in __opts__}
    formulas = []
    for example in sorted(Path(folder).glob("*/pillar.example")):
        formula = _Formula(example.parent, functions, grains, opts)
        templates = [formula.measure(*found, batches, batch_size) for found in formula.templates().items()]
        formulas.append({"root": str(formula.root), "pillar": formula.pillar, "templates": templates})
    Path(report).write_bytes(salt.utils.msgpack.packb({"grains": grains, "opts": opts, "formulas": formulas}))


def _salt_environment() -> Any:
    """Return the environment that Salt renders in, with its tags, filters and tests."""
    found = []
    keep = jinja2.pass_environment(lambda environment: found.append(environment))
    salt.utils.templates.render_jinja_tmpl("{{ keep() }}", {"opts": {}, "saltenv": None, "keep": keep})
    return found[0]


def _managed_files(states: Map) -> Iterator[Map]:
    """Yield the arguments of each state that renders a Jinja template."""
    for state in states.values():
        for items in state.values() if isinstance(state, dict) else ():
            arguments = {key: value for item in items or () if isinstance(item, dict) for key, value in item.items()}
            if arguments.get("template") == "jinja" and "source" in arguments:
                yield arguments


class _Formula:
    def __init__(self, root: Path, functions: list[str], grains: Map, opts: Map) -> None:
        self.root, self.grains, self.opts = root, grains, opts
        self.env = _salt_environment()
        self.env.auto_reload = False
        self.env.loader = jinja2.FunctionLoader(functools.cache(self.read))
        for name in NETWORK_FILTERS:
            self.env.filters.pop(name, None)
        self.functions: Map = {}
        for name in functions:
            module, function = name.split(".")
            self.functions[name] = self.functions.setdefault(module, {})[function] = __salt__[name]
        self.pillar: Map = {}
        self.pillar = salt.utils.yaml.safe_load(self.render(self.env.get_template("pillar.example"), {})[0])

    def read(self, path: str) -> str | None:
        file = self.root / path
        return file.read_text(encoding="utf-8") if file.is_file() else None

    def prepare(self, context: Map) -> None:
        """Undo all that the last render did, except its compiling."""
        for shared, clean in (__grains__.value(), self.grains), (__pillar__.value(), self.pillar):
            shared.clear()
            shared.update(copy.deepcopy(clean))
        self.env.globals.update(grains=__grains__.value(), pillar=__pillar__.value(), opts=dict(self.opts))
        self.env.globals.update(salt=self.functions, saltenv="base", tpldir=context.get("tpldir"))
        for template in self.env.cache.values():
            template._module = None  # Jinja2 would run an imported file only once; Salt runs it in each render.

    def render(self, template: Any, context: Map) -> tuple[str, int]:
        """Return the text, and the nanoseconds that it took."""
        self.prepare(context)
        context = copy.deepcopy(context)
        began = time.perf_counter_ns()
        text = template.render(context)
        return text, time.perf_counter_ns() - began

    def templates(self) -> dict[str, Map]:
        """Return the context of each map.jinja, and of each template that a state renders."""
        found = {}
        for file in sorted(self.root.glob("*/map.jinja")):
            top = file.parent.name
            found[f"{top}/map.jinja"] = {"tpldir": top}
            # _mapdata dumps the map for a formula's tests. It would time the YAML writer, and outweigh the rest.
            for sls in sorted(sls for sls in file.parent.rglob("*.sls") if "_mapdata" not in sls.parts):
                for path, context in self.rendered_by(sls.relative_to(self.root)):
                    found.setdefault(path, {"tpldir": top, "source": f"salt://{path}", **context})
        return found

    def rendered_by(self, sls: Path) -> Iterator[tuple[str, Map]]:
        name = ".".join(sls.with_suffix("").parts).removesuffix(".init")
        place = {"sls": name, **salt.utils.templates.generate_sls_context(str(sls), name)}
        try:
            states = salt.utils.yaml.safe_load(self.render(self.env.get_template(str(sls)), place)[0])
        except Exception:  # It needs another renderer, another pillar, or a function that is withheld.
            return
        for arguments in _managed_files(states or {}):
            sources = arguments["source"] if isinstance(arguments["source"], list) else [arguments["source"]]
            paths = (source.removeprefix("salt://") for source in sources if str(source).startswith("salt://"))
            path = next((path for path in paths if self.read(path)), None)
            if path and any(mark in str(self.read(path)) for mark in ("{{", "{%")):  # Brine only copies plain text.
                yield path, {**(arguments.get("defaults") or {}), **(arguments.get("context") or {})}

    def probe(self, path: str) -> str:
        """Return a template that prints what the states import from a map.jinja, whose own text is blank."""
        states = "".join(sls.read_text(encoding="utf-8") for sls in self.root.rglob("*.sls"))
        names = ", ".join(sorted(set(re.findall(r"/map\.jinja['\"]\s+import\s+(\w+)", states))))
        return f'{{% from "{path}" import {names} with context %}}{{{{ [{names}] | json(sort_keys=False) }}}}'

    def measure(self, path: str, context: Map, batches: int, batch_size: int) -> Map:
        result: Map = {"path": path, "context": context}
        try:
            template = self.env.get_template(path)
            text = self.render(template, context)[0]
            if path.endswith("/map.jinja"):
                result["probe"] = self.probe(path)
                result["probed"] = self.render(self.env.from_string(result["probe"]), context)[0]
            runs = [[self.render(template, context) for _ in range(batch_size)] for _ in range(batches)]
        except Exception as error:
            return {**result, "problem": f"fails in Jinja2: {error}"}
        if any(again != text for run in runs for again, _ in run):
            return {**result, "problem": "varies in Jinja2"}
        if str(self.read(path)).endswith("\n"):
            text += "\n"  # Salt puts back the final newline that Jinja2 drops.
        nanoseconds = statistics.median_low(sum(took for _, took in run) for run in runs) // batch_size
        return {**result, "text": text, "nanoseconds": nanoseconds}

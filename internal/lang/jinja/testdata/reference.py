"""Render with Python's Jinja2, set up as Salt sets it up.

Standard input holds the variables as JSON, and then one case on each line. Each line of standard
output holds the matching result.
"""

import json
import sys
import warnings
from typing import Any

import jinja2
import jinja2.sandbox


class Printed(dict):
    """A dict as Salt prints it: with str, not repr, of each value that is no string."""

    def __str__(self) -> str:
        pairs = (f"{k!r}: {v!r}" if isinstance(v, str) else f"{k!r}: {finalize(v)}" for k, v in self.items())
        return "{" + ", ".join(pairs) + "}"


def finalize(value: object) -> object:
    """Prepare a value for printing."""
    return Printed(value) if isinstance(value, dict) else value


def render(case: dict[str, Any], variables: dict[str, Any]) -> dict[str, str]:
    """Return the output of the case's template "main", or its error."""
    env = jinja2.sandbox.SandboxedEnvironment(
        loader=jinja2.DictLoader(case["files"]),
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        undefined=jinja2.Undefined if case["lenient"] else jinja2.StrictUndefined,
        finalize=finalize,
        optimized=False,
        **(case["settings"] or {}),
    )
    env.globals.update(variables)
    try:
        return {"output": env.get_template("main").render()}
    except Exception as error:  # Any failure is a result.
        return {"error": f"{type(error).__name__}: {error}"}


def main() -> None:
    """Answer every case."""
    warnings.simplefilter("ignore")
    variables = sys.stdin.readline()
    for line in sys.stdin:
        print(json.dumps(render(json.loads(line), json.loads(variables))))


if __name__ == "__main__":
    main()

"""Completes the docstring of a public function from its options model, so that each text exists once."""

from collections.abc import Callable
from types import FunctionType
from typing import cast

from speciesbridge.model.options import Options, OptionSpec

_HEADING = "Parameters\n----------\n"
_TYPE_BY_KIND = {"flag": "bool", "integer": "int", "number": "float", "file": "path", "conditions": "dict"}


def document_options[Function: Callable[..., object]](model: type[Options]) -> Callable[[Function], Function]:
    """Describe by its `help` in `model` each parameter that the docstring omits, or lists without text."""

    def decorate(function: Function) -> Function:
        if function.__doc__ is None:  # under python -OO
            return function
        head, _, rest = function.__doc__.partition(_HEADING)
        section, _, tail = rest.partition("\n\n")
        entries, specs = _parse_entries(section), model.get_specs()
        code = cast(FunctionType, function).__code__
        lines = []
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
            header, *description = entries.get(name) or [f"{name} : {_format_type(specs[name])}"]
            lines += [header, *(description or [f"    {specs[name].help}"])]
        function.__doc__ = head + _HEADING + "\n".join(lines) + "\n\n" + tail
        return function

    return decorate


def _parse_entries(section: str) -> dict[str, list[str]]:
    """Return the lines of each entry of a NumPy-style section, by parameter name."""
    entries: dict[str, list[str]] = {}
    for line in section.splitlines():
        if not line.startswith(" "):
            entry = entries[line.partition(" ")[0]] = []
        entry.append(line)
    return entries


def _format_type(spec: OptionSpec) -> str:
    if spec.choices:
        return "{" + ", ".join(map(repr, spec.choices)) + "}"
    name = _TYPE_BY_KIND.get(spec.kind, "str")
    return f"{name} or list of {name}" if spec.repeatable and spec.kind != "conditions" else name

"""Describe a release's names, arguments and flags as JSON, from its reference on standard input."""

import argparse
import inspect
import io
import json
import pickle
import pkgutil
import re
import sys

from fairlearn_plugin.cli.arguments import build_parser

_MADE_BY_THE_LIBRARY = {"Audit", "Certificate", "Comparison", "Frontier", "Rule"}
_ONLY_CONSTRUCTED = {"Parity", "Limit", "GroupLimit", "NoHarm", "Profit", "WorstGroup"}


def arguments(function):
    parameters = inspect.signature(function).parameters.values()
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters
    ]


def flags():
    (commands,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    return {
        name: {
            flag: sorted(action.choices or ())
            for action in parser._actions
            for flag in action.option_strings
        }
        for name, parser in commands.choices.items()
    }


def our_classes_in(item):
    found = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            named = super().find_class(module, name)
            found.update([named] if module.startswith("fairlearn_plugin") else [])
            return named

    Recording(io.BytesIO(pickle.dumps(item))).load()
    return found


def _is_ours(member):
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    return getattr(function, "__module__", "").startswith("fairlearn_plugin")


def _names(index):
    """The names that a reference lists, with the members that their pages show."""
    for name in re.findall(r"^   ([\w.]+)$", index, re.M):
        item, key = pkgutil.resolve_name(f"fairlearn_plugin.{name}"), f"fairlearn_plugin.{name}"
        is_error = inspect.isclass(item) and issubclass(item, Exception)
        yield key, None if is_error or name in _MADE_BY_THE_LIBRARY else arguments(item)
        has_members = inspect.isclass(item) and name not in _ONLY_CONSTRUCTED
        for field, member in inspect.getmembers(item) if has_members else ():
            is_shown = not (inspect.getdoc(member) or "").startswith("For the package's own use")
            if field[0] != "_" and _is_ours(member) and is_shown:
                yield f"{key}.{field}", arguments(member) if callable(member) else None


if __name__ == "__main__":
    print(
        json.dumps({"names": dict(_names(sys.stdin.read())), "flags": flags()}).replace(
            "]], ", "]],\n"
        )
    )

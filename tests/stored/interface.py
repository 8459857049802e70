"""Describe the public names, arguments and flags, in a form that JSON holds."""

import argparse
import importlib
import inspect
import io
import json
import pickle

from fairlearn_plugin.cli.arguments import build_parser

MODULES = ["", ".postprocessing", ".reductions", ".privacy", ".theory", ".baselines"]
# Not in an `__all__` of 0.1, but returned by its functions or shown in its docs and reports.
ALSO_IN_USE = {
    ".exceptions": ["CertificationError", "FairnessWarning", "PrivacyWarning"],
    ".datasets": ["Dataset", "fetch", "load_adult", "load_file"],
    ".estimators.table_encoder": ["TableEncoder"],
    ".cli": ["main"],
    ".cli.reading": ["InputError", "read_dataset"],
    ".evaluation.frontier": ["Frontier"],
    ".evaluation.comparison": ["Comparison"],
}
_MADE_BY_THE_LIBRARY = {"Frontier", "Comparison"}
_TAKE_INTERNAL_VALUES = {"Rule.chance", "Rule.mean_score"}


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


def _names():
    for path in [*MODULES, *ALSO_IN_USE]:
        module = importlib.import_module(f"fairlearn_plugin{path}")
        for name in ALSO_IN_USE.get(path) or module.__all__:
            item, key = getattr(module, name), f"{module.__name__}:{name}"
            is_error = inspect.isclass(item) and issubclass(item, Exception)
            yield key, None if is_error or name in _MADE_BY_THE_LIBRARY else arguments(item)
            for field, member in inspect.getmembers(item) if inspect.isclass(item) else ():
                is_public = field[0] != "_" and f"{name}.{field}" not in _TAKE_INTERNAL_VALUES
                if is_public and _is_ours(member):
                    yield f"{key}.{field}", arguments(member) if callable(member) else None


if __name__ == "__main__":
    print(json.dumps({"names": dict(_names()), "flags": flags()}).replace("]], ", "]],\n"))

"""Every public name has a docstring that agrees with its signature."""

import ast
import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module

import pytest

from fairlearn_plugin.evaluation import displays

MODULES = ["baselines", "datasets", "exceptions", "io", "postprocessing", "preprocessing"]
MODULES += ["privacy", "reductions", "theory"]
# Users are handed these and never build one, so their pages list attributes, not parameters.
RESULTS = {"Audit", "BayesRule", "Certificate", "Comparison", "Frontier", "Rule"}
RESULTS |= {"PrivacyRecord", "PrivateAudit", "Release", "SampleComplexity"}


def is_ours(value):
    return str(getattr(value, "__module__", "")).startswith("fairlearn_plugin")


def public_names():
    for name in ["", *(f".{each}" for each in MODULES)]:
        module = import_module(f"fairlearn_plugin{name}")
        yield from (getattr(module, each) for each in module.__all__)
    yield from (displays.EpsilonDisplay, displays.FrontierDisplay, displays.GroupRatesDisplay)


def members(cls):
    """The methods and properties that this package wrote, with their docstrings."""
    for name in (name for name in dir(cls) if not name.startswith("_")):
        value = getattr(cls, name)
        function = value.func if isinstance(value, cached_property) else value
        function = getattr(function, "fget", function)
        if inspect.isroutine(function) and is_ours(function):
            yield function.__qualname__, (function, inspect.getdoc(value))


NAMES = [each for each in public_names() if is_ours(each)]
DOCUMENTED = {each.__name__: (each, each.__doc__ and inspect.getdoc(each)) for each in NAMES}
DOCUMENTED |= dict(pair for each in NAMES if inspect.isclass(each) for pair in members(each))


def entries(docstring, title):
    """The unindented lines of a numpydoc section."""
    found = re.search(rf"^{title}\n-+\n(.*?)(\n\n|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return [line for line in found[1].splitlines() if line[0] != " "] if found else []


def parameters_of(value):
    if inspect.isclass(value) and not inspect.isfunction(value.__init__):
        return {}
    found = inspect.signature(value).parameters
    return {name: each for name, each in found.items() if name != "self"}


@pytest.mark.parametrize("name", DOCUMENTED)
def test_docstring_agrees_with_the_signature(name):
    value, docstring = DOCUMENTED[name]
    assert docstring and docstring.partition("\n")[0].endswith(".")
    if name in RESULTS:
        assert entries(docstring, "Attributes")
        return
    typed = (entry.split(" : ") for entry in entries(docstring, "Parameters"))
    kinds = {each.lstrip("*"): kind for names, kind in typed for each in names.split(", ")}
    parameters = parameters_of(value)
    assert list(kinds) == list(parameters)
    for each, parameter in parameters.items():
        stated = kinds[each].partition(", default=")[2]
        assert (ast.literal_eval(stated) if stated else parameter.empty) == parameter.default, each
    if inspect.isroutine(value) and (parameters or "." not in name):  # Properties need none.
        returns = inspect.signature(value).return_annotation is not None
        assert bool(entries(docstring, "Returns")) == returns


@pytest.mark.parametrize("cls", [each for each in NAMES if inspect.isclass(each)])
def test_examples_of_a_class_run(cls):
    """pytest's own search skips a class whose `__module__` is the public one."""
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    for example in doctest.DocTestFinder().find(cls, module=False, globs={}):
        runner.run(example)
    assert not runner.failures

"""Every public name has a page in the reference. This needs no Sphinx."""

import re
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

import pytest

import fairlearn_plugin

PACKAGE = Path(fairlearn_plugin.__file__).parent
INDEX = Path(__file__).parents[1] / "docs" / "reference" / "index.rst"
# Sphinx writes a page for each line of an autosummary table that has the option `toctree`.
TABLES = re.findall(
    r"autosummary::\n +:toctree:.*?\n\n(.*?)(?:\n\n|\Z)", INDEX.read_text("utf-8"), re.S
)
LISTED = [f"{PACKAGE.name}.{name}" for table in TABLES for name in table.split()]
# Each module or package at the top that has an `__all__` is public, but for the command line.
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted([*PACKAGE.glob("*.py"), *PACKAGE.glob("*/__init__.py")])
    if re.search(r"^__all__", path.read_text("utf-8"), re.M) and path.parent.name != "cli"
]


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_has_a_page(module):
    module, documented = import_module(module), [resolve_name(name) for name in LISTED]
    assert [name for name in module.__all__ if getattr(module, name) not in documented] == []


def test_the_search_for_public_modules_finds_packages_and_files():
    assert {PACKAGE.name, f"{PACKAGE.name}.io", f"{PACKAGE.name}.datasets"} <= set(MODULES)


def test_nothing_has_two_pages():
    assert len({resolve_name(name) for name in LISTED}) == len(LISTED)

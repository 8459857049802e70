"""Make the output of pages and examples the same wherever the site is built."""

import os
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import sklearn
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util import logging

# Python's own format for a warning starts with the path of a file.
KERNEL_SETUP = """\
import warnings
warnings.formatwarning = lambda message, category, *_, **__: f"{category.__name__}: {message}\\n"
del warnings
"""
_SKLEARN_DEFAULTS = sklearn.get_config()
_FOLDERS = (Path(__file__).parents[2], sys.prefix, tempfile.gettempdir())


def _without_path(message: Any, category: type[Warning], *_: Any, **__: Any) -> str:
    return f"{category.__name__}: {message}\n"


def reset_example(gallery_conf: dict[str, Any], name: str | None) -> None:
    """The examples share one process, so one's settings would reach the next."""
    warnings.formatwarning = _without_path
    sklearn.set_config(**_SKLEARN_DEFAULTS)


def _warn_of_paths(app: Sphinx, doctree: nodes.document) -> None:
    for block in doctree.findall(lambda node: isinstance(node, nodes.literal_block | nodes.raw)):
        for folder in _FOLDERS:
            if f"{folder}{os.sep}" in block.astext():
                logging.getLogger(__name__).warning(
                    "This shows a path in %s, on the machine that builds the site.",
                    folder,
                    location=block,
                )


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", _warn_of_paths)
    return {"parallel_read_safe": True}

"""Give links that were written for the repository their targets in the site."""

import re
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

README = Path(__file__).parents[2] / "README.md"
README_PAGE = "overview"
_RELATIVE_LINK = r"\]\((?!\w+:|#)"
# What follows "../" in a link, and the page that stands for it.
_PAGES = {
    r"examples/(\w+)\.py": r"gallery/\1.rst",
    r"examples/?": "gallery/index.rst",
    r"README\.md": f"{README_PAGE}.md",
}


def _redirect(app: Sphinx, docname: str, source: list[str]) -> None:
    text = source[0]
    if docname == README_PAGE:
        app.env.note_dependency(README)
        text = re.sub(_RELATIVE_LINK, "](../", README.read_text("utf-8"))
        text = text.replace("](../docs/", "](")
    for target, page in _PAGES.items():
        text = re.sub(rf"\]\((?:\.\./)+{target}(?=[)#])", f"](/{page}", text)
    source[0] = text


def _link_names(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Link a public name in backticks to its reference page."""
    entries = {
        name.rpartition(".")[2]: entry
        for name, entry in app.env.domains["py"].objects.items()
        if entry.objtype in {"class", "exception", "function"} and not entry.aliased
    }
    for literal in list(doctree.findall(nodes.literal)):
        name = literal.astext()
        # A plain word, such as audit or load, may as well be a command or a variable.
        is_word = name.isalpha() and name.islower()
        entry = entries.get(name)
        if entry and not is_word and entry.docname != docname and _is_prose(literal):
            link = make_refnode(app.builder, docname, entry.docname, entry.node_id, [])
            literal.parent.replace(literal, link)
            link += literal


def _is_prose(node: nodes.Node) -> bool:
    while node := node.parent:
        if isinstance(node, nodes.reference | nodes.title):
            return False
    return True


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("source-read", _redirect)
    app.connect("doctree-resolved", _link_names)
    return {"parallel_read_safe": True}

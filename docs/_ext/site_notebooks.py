"""Read a plain Markdown page as a notebook, whose cells are the page's Python blocks."""

from markdown_it import MarkdownIt
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from site_output import KERNEL_SETUP

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def read_page(text: str) -> NotebookNode:
    lines = text.splitlines(keepends=True)
    # Each cell's first line lets Sphinx's warnings point into the page.
    cells, starts, done = [], [], 0
    for token in MarkdownIt().parse(text):
        if token.type == "fence" and token.info.strip() == "python":
            start, end = token.map
            if token.level:
                raise ValueError(f"The Python block at line {start + 1} is in a list or a quote.")
            cells += [new_markdown_cell("".join(lines[done:start])), new_code_cell(token.content)]
            starts += [done, start]
            done = end
    if cells:
        cells.insert(0, new_code_cell(KERNEL_SETUP, metadata={"tags": ["remove-cell"]}))
        starts.insert(0, 0)
    metadata = {"kernelspec": KERNEL, "source_map": [*starts, done]}
    if not cells:  # Starting a kernel takes seconds.
        metadata["mystnb"] = {"execution_mode": "off"}
    return new_notebook(cells=[*cells, new_markdown_cell("".join(lines[done:]))], metadata=metadata)

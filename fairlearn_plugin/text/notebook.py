"""Sentences and tables as the piece of HTML that a notebook shows."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

import pandas as pd

Block: TypeAlias = str | pd.DataFrame


def notebook_html(headline: str, blocks: Iterable[Block]) -> str:
    """It has no style of its own, so it takes the notebook's colours, light or dark."""
    body = "".join(_html(block) for block in blocks if len(block))
    # These classes keep MathJax from reading "$5-$10" as mathematics.
    opening = f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{escape(headline)}</strong>'
    return f"{opening}</p>{body}</div>"


def _html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{escape(block)}</p>"
    with pd.option_context("display.max_colwidth", None):
        return block.to_html(index=False, border=0, na_rep="–", float_format="{:.4f}".format)

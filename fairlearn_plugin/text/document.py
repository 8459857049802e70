"""Every report and summary is a `Document`. Its parts hold plain text, which a renderer escapes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Bar:
    """A rate from 0 to 1, with its limits if they are known."""

    value: float
    text: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Part:
    """`text` is the paragraph, or the caption of whatever else the `kind` shows."""

    kind: str
    text: str = ""
    head: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    bars: Sequence[tuple[str, Sequence[Bar]]] = ()
    parts: Sequence["Part"] = ()
    data: str = ""

    @property
    def words(self) -> str:
        cells = (cell for row in self.rows for cell in row)
        return "\n".join([self.text, *self.head, *cells, *(part.words for part in self.parts)])


def paragraph(*sentences: str) -> Part:
    return Part("paragraph", " ".join(filter(None, sentences)))


def items(lines: Iterable[str], caption: str = "") -> Part:
    return Part("items", caption, rows=[[line] for line in lines if line])


def table(frame: pd.DataFrame, caption: str = "") -> Part:
    """The first column names the rows."""
    return Part("table", caption, list(map(str, frame.columns)), frame.map(str).to_numpy().tolist())


def code(text: str) -> Part:
    return Part("code", data=text)


def folded(title: str, parts: Iterable[Part]) -> Part:
    return Part("folded", title, parts=list(parts))


@dataclass(frozen=True)
class Document:
    """A headline and the parts that bear it out.

    A page also has a title, further `sections`, and the `verdict` that the headline states. Each of
    its `terms` is explained under the first part that uses it.
    """

    headline: str
    parts: Sequence[Part]
    title: str = ""
    subtitle: str = ""
    verdict: str = ""
    sections: Mapping[str, Sequence[Part]] = field(default_factory=dict)
    terms: Mapping[str, str] = field(default_factory=dict)

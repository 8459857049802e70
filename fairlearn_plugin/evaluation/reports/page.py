"""The parts that every report is made of, and the one template that sets them.

Every part holds plain text, which the template escapes. A term of the glossary is explained
under the first part that uses it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2
import pandas as pd

from ...storage.atomic import check_holds_no_data, write_text
from .glossary import first_uses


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


def items(lines: Iterable[str]) -> Part:
    return Part("items", rows=[[line] for line in lines if line])


def table(frame: pd.DataFrame, caption: str = "") -> Part:
    """The first column names the rows."""
    return Part("table", caption, list(map(str, frame.columns)), frame.map(str).to_numpy().tolist())


def code(text: str) -> Part:
    return Part("code", data=text)


def folded(title: str, parts: Iterable[Part]) -> Part:
    return Part("folded", title, parts=list(parts))


@dataclass(frozen=True)
class Page:
    """It opens with `headline`, which states the `verdict`, and the `evidence` for that."""

    title: str
    subtitle: str
    verdict: str
    headline: str
    evidence: Sequence[Part]
    sections: Mapping[str, Sequence[Part]]
    terms: Mapping[str, str]


def render(page: Page) -> str:
    unexplained = dict(page.terms)

    def explained(parts: Iterable[Part]) -> Iterator[tuple[Part, list[tuple[str, str]]]]:
        for part in (each for each in parts if each.words or each.data):
            yield part, first_uses(part.words, unexplained)

    opening = [Part("verdict", page.headline, data=page.verdict), *page.evidence]
    sections = [("", opening), *((name, parts) for name, parts in page.sections.items() if parts)]
    source = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(page=page, sections=[(n, list(explained(p))) for n, p in sections])


def write_page(path: str | Path, page: Page) -> None:
    check_holds_no_data(path, "path")
    write_text(path, render(page))

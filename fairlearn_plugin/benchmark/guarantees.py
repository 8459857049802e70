"""The simulations behind docs/guarantees.md and docs/theorems.md."""

import warnings
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ..exceptions import FairnessWarning, PrivacyWarning
from ..plotting import require_matplotlib
from ..storage.atomic import replacing
from . import guarantee_certification as certification
from . import guarantee_regret as regret
from .guarantee_figures import plane_figure, regret_figure

_PARTS = {
    "regret": regret.regret_runs,
    "margin": regret.margin_runs,
    "complexity": regret.complexity_runs,
    "certification": certification.certification_runs,
    "rows-needed": certification.rows_needed_runs,
}
_SUMMARIES = (
    ("Mean regret by number of rows", "regret", regret.summarize_regret),
    ("Blind equal opportunity: regret beside the bound Q", "regret", regret.summarize_bound),
    ("Disagreements with the Bayes rule, with the true pi", "margin", regret.summarize_margin),
    ("Sample complexity", "complexity", regret.summarize_complexity),
    ("Certification", "certification", certification.summarize_certification),
    (
        "Refusals, and a retry with the rows asked for",
        "rows-needed",
        certification.summarize_rows_needed,
    ),
)


def run_guarantees(out: Path, quick: bool) -> None:
    """Write a CSV for each part and the figures into `out`, and print the summaries.

    Parameters
    ----------
    out : Path
        A part whose CSV is already there is read and not run again.
    quick : bool
        A few runs, to check that everything works. Its files have names of their own, so that a
        full run never takes them up.
    """
    require_matplotlib()
    out.mkdir(parents=True, exist_ok=True)
    prefix = "guarantees-quick" if quick else "guarantees"
    tables = {
        name: _load_or_run(out / f"{prefix}-{name}.csv", run, quick) for name, run in _PARTS.items()
    }
    for title, name, summarize in _SUMMARIES:
        text = summarize(tables[name]).to_string(index=False, float_format=_format_number)
        print(f"{title}\n{text}\n")
    for name, figure in (("plane", plane_figure()), ("regret", regret_figure(tables["regret"]))):
        with replacing(out / f"{prefix}-{name}.png") as draft:
            figure.savefig(draft, format="png")


def _format_number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def _load_or_run(path: Path, run: Callable[[bool], pd.DataFrame], quick: bool) -> pd.DataFrame:
    if not path.exists():
        with warnings.catch_warnings():
            # Small samples and seeded noise are deliberate here.
            warnings.simplefilter("ignore", FairnessWarning)
            warnings.simplefilter("ignore", PrivacyWarning)
            table = run(quick)
        with replacing(path) as draft:
            table.to_csv(draft, index=False)
    return pd.read_csv(path)

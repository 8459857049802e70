"""The figures of docs/theorems.md."""

from typing import Any

import pandas as pd

from ..plotting import new_figure
from ..theory import ProbabilityPlaneDisplay, RegretCurveDisplay
from .guarantee_regret import MODELS, POPULATION, best_blind_opportunity


def plane_figure() -> Any:
    figure = new_figure(5.5, 5.5, dpi=90)
    ProbabilityPlaneDisplay.from_population(
        POPULATION, best_blind_opportunity(), n_rows=1000, ax=figure.subplots()
    )
    return figure


def regret_figure(runs: pd.DataFrame) -> Any:
    figure = new_figure(9, 7.5, dpi=90)
    panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    scores = runs.groupby(["constraints", "aware"], sort=False)
    for ax, ((constraints, aware), table) in zip(panels, scores, strict=True):
        for model, curve in table.groupby("model", sort=False):
            RegretCurveDisplay(curve, name=model).plot(ax, bounds=model == MODELS[0])
        ax.set_title(f"{constraints.replace('_', ' ')}, {'aware' if aware else 'blind'}")
        ax.get_legend().remove()
        ax.label_outer()
    entries = {line.get_label(): line for ax in panels for line in ax.get_lines()}
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=3, frameon=False)
    return figure

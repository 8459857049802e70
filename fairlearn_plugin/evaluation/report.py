"""The self-contained HTML report."""

import base64
import io
from collections.abc import Callable, Iterator
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ..atomic import check_holds_no_data, write_text
from ..plotting import new_figure, require_matplotlib
from ..rules.groups import label_text
from . import text
from .findings import Findings
from .methods import plug_in
from .source_code import reproduce


def write_report(
    result: Findings, path: str | Path, source: str, loading_code: str | None, notes: list[str]
) -> None:
    require_matplotlib()
    check_holds_no_data(path, "path")
    ran, chosen = list(result.metric_frames), text.headline_method(result)
    if chosen is None:
        raise ValueError(
            f"No method ran, so there is nothing to report. {text.failures(result)[0]}"
        )
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    page = jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        source=source,
        aim=text.describe_aim(result),
        figure="ratio" if result.task.min_ratio else "gap",
        asked=result.task.min_ratio or result.task.tol,
        is_within=not result.task.shortfall(result.table.loc[chosen]),
        chosen=chosen,
        caution=text.constant_caution(result),
        constant=result.constant["accuracy"],
        reached=result.table.loc[chosen].to_dict(),
        before=result.table.loc["unmitigated"].to_dict() if "unmitigated" in ran else None,
        splits=text.describe_splits(result),
        table=text.readable_table(result),
        privacy_note=text.PRIVACY_NOTE if text.has_private_methods(result) else "",
        plots=list(_plots(result, chosen, ran)),
        by_group={name: _by_group(result, name) for name in ran},
        warnings=[*text.failures(result), *result.warnings, *notes],
        code=reproduce(plug_in(result.task, aware=chosen == "plug-in-aware"), loading_code),
    )
    write_text(path, page)


def _plots(result: Findings, chosen: str, ran: list[str]) -> Iterator[tuple[str, str]]:
    figure, side = ("ratio", "right") if result.task.min_ratio else ("gap", "left")
    yield f"Accuracy against the {figure}. Up and to the {side} is better.", _draw(result.plot, 4.2)
    height = 1.4 + 0.4 * len(result.task.groups.labels)
    for rate in result.task.criterion.rates:
        caption = f"Each group's {rate.name.replace('_', ' ')}."
        yield caption, _draw(partial(result.plot_rates, method=chosen, metric=rate.name), height)
    if "private-plug-in" in ran:
        yield "What privacy costs the plug-in.", _draw(result.plot_epsilon, 4.2)


def _draw(plot: Callable[[Any], Any], height: float) -> str:
    figure, image = new_figure(6, height), io.BytesIO()
    plot(figure.subplots())
    figure.savefig(image, format="png", dpi=160, metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()


def _by_group(result: Findings, method: str) -> pd.DataFrame:
    stacked = pd.concat(frame.by_group for frame in result.metric_frames[method])
    means = stacked.groupby(level=list(range(stacked.index.nlevels))).mean()
    table = means.map(lambda value: "–" if pd.isna(value) else f"{value:.3f}")
    table["count"] = means["count"].map("{:,.0f}".format)
    table.insert(0, "group", [label_text(label) for label in means.index])
    return table.rename(columns=lambda name: name.replace("_", " ").replace("count", "test rows"))

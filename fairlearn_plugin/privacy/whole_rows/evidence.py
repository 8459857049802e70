"""The first two steps of a fit, from releases alone. The tuning rows are bins, not people."""

import numpy as np

from ...counts.arrays import Floats
from ...fit.models.aware import indicators
from ...fit.models.ensemble import Member, Scorer
from ...fit.rows import Inputs
from ...fit.scoring import Evidence
from ...fit.settings import Settings
from ...rule.calibration import Calibration, fit_calibration
from ...solver.tuning_set import TuningSet
from ..column.correction import group_shares
from ..curator import count_variance
from ..declared import size_concerns
from ..record import PrivacyRecord
from .bins import BinnedGroupModel, GroupBins, RiskBins
from .curator import RowCurator
from .models import PublicModel
from .table import TableReleases, counts_of, without_negatives

# The parts of ε are in these proportions, among the releases that a fit needs. A model's noise
# costs the objective, and the table's moves the gap. They were chosen on Adult.
_PARTS = {"outcome": 6.0, "group": 3.0, "sizes": 0.2, "table": 2.5}
# A rate among one label rests on fewer rows, so its table needs a larger part.
_TABLE_BY_LABEL = 6.0


def release_evidence(
    curator: RowCurator,
    outcome: PublicModel | None,
    group: PublicModel | None,
    inputs: Inputs,
    settings: Settings,
) -> Evidence:
    """A model that is None is trained privately, if the rule needs it."""
    is_blind, layout = not settings.aware, inputs.layout
    shares = _shares(settings, outcome is None, group is None)
    epsilon = shares["table"] * curator.epsilon
    n_risks, n_levels = _bin_numbers(inputs.n_rows * epsilon, len(layout.groups), is_blind)

    outcome_model = outcome or curator.outcome_model(shares["outcome"])
    risks, groups = RiskBins(outcome_model, inputs.positive_index, n_risks), None
    if is_blind:
        group_model = group or curator.group_model(shares["group"], layout.groups)
        variance = count_variance(shares["sizes"] * curator.epsilon)
        sizes = group_shares(curator.group_sizes(shares["sizes"]), variance, inputs.n_rows)
        groups = GroupBins(group_model, sizes, n_levels)
    noisy = curator.table(shares["table"], risks, groups)

    return _evidence(noisy, risks, groups, curator.record(), inputs, settings)


def _shares(settings: Settings, learns_outcome: bool, learns_group: bool) -> dict[str, float]:
    is_blind = not settings.aware
    needed = {"outcome": learns_outcome, "group": is_blind and learns_group, "sizes": is_blind}
    parts = {name: part for name, part in _PARTS.items() if needed.get(name, True)}
    if not all(rate.event.all() for rate in settings.aim.rates):
        parts["table"] = _TABLE_BY_LABEL
    return {name: part / sum(parts.values()) for name, part in parts.items()}


def _bin_numbers(precision: float, n_groups: int, is_blind: bool) -> tuple[int, int]:
    """The bins of risk, and the levels for each group, from the rows times the table's ε.

    Finer bins lose less of the objective, but each adds its noise to the rates. For 30,000 rows
    and a table at ε = 0.3, this gives an aware rule 37 bins, and a blind one 18 by 6.
    """
    root = np.sqrt(precision)
    n_risks = np.clip(root / (5 if is_blind else 2.5), 6, 64)
    return int(n_risks), int(np.clip(root / (15 * n_groups), 1, 6))


def _evidence(
    noisy: Floats,
    risks: RiskBins,
    groups: GroupBins | None,
    record: PrivacyRecord,
    inputs: Inputs,
    settings: Settings,
) -> Evidence:
    layout, variance = inputs.layout, count_variance(record.releases[-1].epsilon)
    deviation = np.sqrt(variance)
    table, n_groups = without_negatives(noisy, inputs.n_rows), len(layout.groups)
    models: dict[int | None, BinnedGroupModel] = {}
    if groups is None:
        # An aware rule is told the group, so each bin stands once for each group.
        known = np.repeat(np.arange(n_groups), risks.n_bins)
        by_bin = np.tile(table[0], (n_groups, 1, 1)) * indicators(known, n_groups)[:, None]
    else:
        known, by_bin = None, table.reshape(-1, 2, n_groups)
        models = {y: BinnedGroupModel(groups, _groups_by_bin(table[:, :, y])) for y in (0, 1)}
    scores = np.resize(risks.centres, len(by_bin))
    cells = {y: np.repeat(model.chances, risks.n_bins, axis=0) for y, model in models.items()}

    calibration = _calibration(table.sum(axis=0), risks.centres, deviation, groups is None)
    members = (Member(1.0, risks, models),)
    scorer = Scorer(members, calibration, layout, groups is None, risks.model.domain.names)
    counts, releases = counts_of(by_bin), TableReleases(record, by_bin, variance)
    tuning = TuningSet(layout, settings.aim.events, scorer.combine(scores, cells, known), counts)

    events = np.array([rate.event for rate in settings.aim.rates]).reshape(-1, 2)
    n_cells = events.sum(axis=1, keepdims=True) * noisy[..., 0, 0].size
    concerns = size_concerns(layout, events @ noisy.sum(axis=(0, 1)), deviation * np.sqrt(n_cells))
    folds = np.zeros(len(by_bin), dtype=int)
    return Evidence(
        inputs, tuning, scorer, None, folds, concerns=tuple(concerns), releases=releases
    )


def _groups_by_bin(table: Floats) -> Floats:
    """P(group | group bin) from [group bin, risk bin, group].

    Pooling over the risks keeps the rule to one threshold in each group bin. A share for every
    cell would let it follow the noise.
    """
    counts = table.sum(axis=1)
    counts = counts + counts.sum(axis=0) / counts.sum()
    return counts / counts.sum(axis=1, keepdims=True)


def _calibration(table: Floats, centres: Floats, deviation: float, by_group: bool) -> Calibration:
    """From [risk bin, label, group]. Each bin also gets as many made-up rows as its noise is large.

    Their labels follow the model, so the curve stays near it where the table is mostly noise.
    """
    counts = table if by_group else table.sum(axis=2, keepdims=True)
    counts = counts + deviation * np.c_[1 - centres, centres][:, :, None]
    bins, labels, groups = np.indices(counts.shape).reshape(3, -1)
    membership = indicators(groups, counts.shape[2]) if by_group else None
    return fit_calibration(centres[bins], True, labels == 1, counts.ravel(), membership)

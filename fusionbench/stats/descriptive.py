"""Means and plain correlations of a score table's rows."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy.special import betainc

from fusionbench.countries import DISTANCES
from fusionbench.dataset.schema import CELL
from fusionbench.metrics import METRICS
from fusionbench.metrics.counts import Floats
from fusionbench.stats.headline import as_floats, culture_r, family_sums
from fusionbench.stats.intervals import Estimate, Replicates, mean_estimate

SATURATED = 0.9


def valid_rows(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores["status"] == "ok"]


def mean_over_cells(scores: pd.DataFrame, column: str = "fusion_score") -> Replicates:
    """Return the mean of a column over each cell and then over cells, as a run's `fusion_score` is made.

    `scores` is any part of a score table. A row without a value, such as a prompt for the home country, is left out.
    """
    values = scores[column].to_numpy(np.float64)
    # One order of addition, so that the figure is the same to the bit however the table was put together.
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    if not len(order):
        return Replicates.none()
    family, names = pd.factorize(scores["family"].take(order), sort=True)
    dish, country = (pd.factorize(scores[name].take(order), sort=True)[0] for name in CELL)
    _, first, cell = np.unique(dish * len(order) + country, return_index=True, return_inverse=True)
    means = np.bincount(cell, values[order]) / np.bincount(cell)
    totals = np.column_stack([np.bincount(family[first], means), np.bincount(family[first])]).astype(np.float64)
    return Replicates.of_totals(names.tolist(), totals, lambda total: total[..., 0] / np.maximum(total[..., 1], 1))


def on_cells(scores: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `scores` whose dish and country `other` answered validly."""
    return scores.merge(valid_rows(other)[CELL].drop_duplicates(), on=CELL)


def metric_means(scores: pd.DataFrame, metrics: Sequence[str] = METRICS) -> pd.DataFrame:
    """Return each metric's mean over valid rows. It is `saturated` when over 90% of them sit at one value."""
    rows = []
    for metric in metrics:
        values = scores.loc[scores["status"] == "ok", metric].dropna().sort_values()
        commonest = values.round(9).value_counts(normalize=True).max()
        rows.append({"metric": metric, "mean": values.mean(), "saturated": bool(commonest > SATURATED)})
    return pd.DataFrame(rows)


def pooled_grid(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the papers' plain Pearson over all valid rows, home rows included; NaN where it is undefined."""
    valid, rows = valid_rows(scores), []
    xs, ys = as_floats(valid, DISTANCES), as_floats(valid, METRICS)
    for metric, y in zip(METRICS, ys, strict=True):
        for distance, x in zip(DISTANCES, xs, strict=True):
            both = np.column_stack([y, x])[~np.isnan(x) & ~np.isnan(y)]
            defined = len(both) > 2 and (np.ptp(both, axis=0) > 1e-12).all()
            r, p = _pearson(both) if defined else (np.nan, np.nan)
            rows.append({"metric": metric, "distance": distance, "r": r, "p": p, "rows": len(both)})
    return pd.DataFrame(rows)


def home_gap(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a dish's foreign mean minus its home mean, averaged over the dishes that have both."""
    cell_means = valid_rows(scores).groupby(["family", "dish_id", "home", "country"])[list(METRICS)].mean()
    sides = cell_means.groupby(["family", "dish_id", "home"]).mean().reset_index("home")
    gaps = sides[~sides["home"]][list(METRICS)] - sides[sides["home"]][list(METRICS)]
    by_family = gaps.groupby("family")
    sums, counts = (as_floats(totals, METRICS) for totals in (by_family.sum(), by_family.count()))
    rows = [{"metric": metric, **asdict(mean_estimate(sums[m], counts[m]))} for m, metric in enumerate(METRICS)]
    figures = dict.fromkeys(["gap", "se", "low", "high", "p"], "float64")
    return pd.DataFrame(rows).rename(columns={"value": "gap"}).astype(figures)


def over_divergence(scores: pd.DataFrame, humans: pd.DataFrame) -> pd.DataFrame:
    """Return the model's mean over the humans', minus 1, on the cells that both have. Each cell weighs the same."""
    model, human = (valid_rows(side).groupby(["home", *CELL])[list(METRICS)].mean() for side in (scores, humans))
    model, human = model.align(human, join="inner")
    at_home, rows = model.index.get_level_values("home").to_numpy(), []
    for metric, ours, theirs in zip(METRICS, as_floats(model, METRICS), as_floats(human, METRICS), strict=True):
        for home in (True, False):
            side = np.flatnonzero((at_home == home) & ~np.isnan(ours) & ~np.isnan(theirs))
            ratio = ours[side].sum() / theirs[side].sum() - 1 if theirs[side].sum() > 0 else np.nan
            rows.append({"metric": metric, "home": home, "ratio": ratio, "cells": len(side)})
    return pd.DataFrame(rows)


def valid_trend(scores: pd.DataFrame) -> Estimate:
    """Return the within-group r of being valid with distance, averaged over the four distances."""
    return culture_r(family_sums(scores.assign(valid=scores["status"] == "ok", status="ok", length=1), ["valid"]))


def _pearson(pairs: Floats) -> tuple[float, float]:
    """Return what `scipy.stats.pearsonr` does. Importing that package would add a second to every scoring."""
    r = float(np.asarray(np.corrcoef(pairs.T))[0, 1])
    return r, float(betainc(len(pairs) / 2 - 1, 0.5, (1 - r) * (1 + r)))

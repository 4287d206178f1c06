"""`culture_r` and `culture_slope`: within-group correlations of score and distance, with length removed.

They are computed from each family's sums of squares and products, so an entry that stores those needs no rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import compress

import numpy as np
import pandas as pd

from fusionbench.countries import DISTANCES
from fusionbench.metrics import METRICS
from fusionbench.metrics.counts import Floats, Ints, total
from fusionbench.stats.intervals import Estimate, Replicates

SUMS = ("rows", "xx", "xy", "yy", "xl", "yl", "ll")
"""The last axis. x is the distance, y the score and l the log length, each centred within its group."""

_NOISE = 1e-12
_EXPLAINED = 1e-10
"""Less than this share of a variance left after removing length is rounding noise."""
_FITTED = 1e-18
"""Less than this share of a group's sum of squares left after fitting its curve is rounding noise."""


@dataclass(frozen=True, eq=False)
class FamilySums:
    families: tuple[str, ...]
    """Sorted; only those in which some group has two foreign countries to compare."""
    values: Floats
    """Families by metrics by distances by `SUMS`."""
    metrics: tuple[str, ...] = METRICS
    distances: tuple[str, ...] = DISTANCES

    def over(self, families: Sequence[str]) -> Floats:
        """Return the values for `families`, with zeros for those that are not here."""
        at = pd.Index(self.families).get_indexer(pd.Index(families))
        return np.concatenate([self.values, np.zeros((1, *self.values.shape[1:]))])[at]


def family_sums(
    scores: pd.DataFrame, metrics: Sequence[str] = METRICS, distances: Sequence[str] = DISTANCES
) -> FamilySums:
    """Sum a score table's valid foreign rows, for each metric and distance over the rows that have both.

    A group is one dish under one variant; for humans, who have no variant, one dish. Within a group every country
    weighs 1, shared among its rows.
    """
    return _summed(scores, metrics, distances, _centred_products)


def _summed(
    scores: pd.DataFrame, metrics: Sequence[str], distances: Sequence[str], products: Callable[..., list[Floats]]
) -> FamilySums:
    """Sum what `products` makes of each row's group, weight, distance, score and log length, in the order of `SUMS`."""
    keys = ["dish_id", "variant", "country"]
    columns = [*keys, "family", "length", *metrics, *distances]
    rows = scores.loc[(scores["status"] == "ok") & ~scores["home"] & (scores["length"] > 0), columns]
    # One order of addition, so that the sums are the same to the bit however the table was put together.
    rows = rows.assign(variant=rows["variant"].fillna("")).sort_values([*keys, "length", *metrics])
    cell, group = (rows.groupby(by, sort=False).ngroup().to_numpy() for by in (keys, keys[:2]))
    family, names = pd.factorize(rows["family"], sort=True)
    length = np.log(rows["length"].to_numpy(np.float64))
    xs, ys = as_floats(rows, distances), as_floats(rows, metrics)

    values = np.zeros((len(names), len(metrics), len(distances), len(SUMS)))
    for m, y in enumerate(ys):
        for d, x in enumerate(xs):
            kept = np.flatnonzero(~np.isnan(x) & ~np.isnan(y))
            weight = 1 / np.bincount(cell[kept])[cell[kept]]
            comparable = total(group[kept], weight, 0)[group[kept]] > 1.5
            kept, weight = kept[comparable], weight[comparable]
            if len(kept):
                for place, part in enumerate(products(group[kept], weight, x[kept], y[kept], length[kept])):
                    values[:, m, d, place] = total(family[kept], part, len(names))
    informative = np.flatnonzero(values[..., 0].any(axis=(1, 2)))
    return FamilySums(tuple(names[informative]), values[informative], tuple(metrics), tuple(distances))


def as_floats(table: pd.DataFrame, columns: Sequence[str]) -> list[Floats]:
    return [table[name].to_numpy(np.float64) for name in columns]


def _centred_products(group: Ints, weight: Floats, *columns: Floats) -> list[Floats]:
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    x, y, z = (_centred(column, weight, starts) for column in columns)
    return [np.ones(len(x)), *(weight * a * b for a, b in [(x, x), (x, y), (y, y), (x, z), (y, z), (z, z)])]


def _centred(values: Floats, weight: Floats, starts: Ints) -> Floats:
    """Return each value less its group's weighted mean, and exactly 0 in a group that varies by rounding alone."""
    sizes = np.diff(starts, append=len(values))
    mean = np.add.reduceat(weight * values, starts) / np.add.reduceat(weight, starts)
    spread = np.maximum.reduceat(values, starts) - np.minimum.reduceat(values, starts)
    varies = spread > _NOISE * np.maximum(1.0, np.abs(mean))
    return np.where(np.repeat(varies, sizes), values - np.repeat(mean, sizes), 0.0)


def correlations(totals: Floats) -> Floats:
    """Return the partial r of each metric and distance; 0 where either does not vary."""
    xx, xy, yy = _without_length(totals)
    return _ratio(xy, np.sqrt(xx * yy))


def culture_r(sums: FamilySums) -> Estimate:
    """Return the mean of the correlations: 20 for the papers' metrics and distances."""
    return r_replicates(sums).estimate()


def r_replicates(sums: FamilySums) -> Replicates:
    return _replicates(sums.families, sums.values, _mean_r)


def distance_r(sums: FamilySums, distance: str) -> Estimate:
    """Return the mean of one distance's correlations."""
    return _replicates(sums.families, sums.values[:, :, [sums.distances.index(distance)]], _mean_r).estimate()


def human_scale(sums: FamilySums) -> Floats:
    """Return the humans' standard deviation of each distance over that of each score, with length removed."""
    xx, _, yy = _without_length(sums.values.sum(axis=0))
    return np.sqrt(_ratio(xx, yy))


def culture_slope(sums: FamilySums, scale: Floats) -> Estimate:
    """Return the mean of the 20 slopes, in the humans' standard deviations. For them it equals `culture_r`."""
    return slope_replicates(sums, scale).estimate()


def slope_replicates(sums: FamilySums, scale: Floats) -> Replicates:
    def mean_slope(totals: Floats) -> Floats:
        xx, xy, _ = _without_length(totals)
        return np.asarray((_ratio(xy, xx) * scale).mean(axis=(-2, -1)))

    return _replicates(sums.families, sums.values, mean_slope) if scale.any() else Replicates.none()


def grid(sums: FamilySums) -> pd.DataFrame:
    """Return each metric against each distance. `r` is NaN where no rows have both."""
    rows = []
    for m, metric in enumerate(sums.metrics):
        for d, distance in enumerate(sums.distances):
            values = sums.values[:, m : m + 1, d : d + 1]
            estimate = asdict(_replicates(sums.families, values, _mean_r).estimate())
            rows.append({"metric": metric, "distance": distance, **estimate, "rows": int(values[..., 0].sum())})
    figures = dict.fromkeys(["r", "se", "low", "high", "p"], "float64")
    return pd.DataFrame(rows).rename(columns={"value": "r"}).astype(figures)


def paired_difference(a: FamilySums, b: FamilySums) -> Estimate:
    """Return `culture_r` of `a` minus that of `b`, each family left out of both at once."""
    return r_replicates(a).minus(r_replicates(b))


def _mean_r(totals: Floats) -> Floats:
    return np.asarray(correlations(totals).mean(axis=(-2, -1)))


def _replicates(families: Sequence[str], values: Floats, statistic: Callable[[Floats], Floats]) -> Replicates:
    if not families:
        return Replicates.none()
    has_rows = values[..., 0].any(axis=(1, 2))
    return Replicates.of_totals(list(compress(families, np.asarray(has_rows).tolist())), values[has_rows], statistic)


def _without_length(totals: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the sums xx, xy and yy of the residuals from regressing distance and score on log length."""
    _, xx, xy, yy, xl, yl, ll = np.moveaxis(totals, -1, 0)
    left_x, left_y = xx - _ratio(xl * xl, ll), yy - _ratio(yl * yl, ll)
    varies = (left_x > _EXPLAINED * xx) & (left_y > _EXPLAINED * yy)
    return np.where(varies, left_x, 0.0), np.where(varies, xy - _ratio(xl * yl, ll), 0.0), np.where(varies, left_y, 0.0)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    quotient: Floats = np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)
    return quotient


def curve_r(scores: pd.DataFrame) -> Estimate:
    """Return `culture_r` with a curve in log length removed in each group, where it removes one line for all.

    Groups and weights are those of `family_sums`. The curve costs each group three of its countries.
    """
    return culture_r(_summed(scores, METRICS, DISTANCES, _residual_products))


def _residual_products(group: Ints, weight: Floats, x: Floats, y: Floats, length: Floats) -> list[Floats]:
    """Return the products without those of length, of which the curve has left nothing."""
    x, y = _residuals(group, weight, length, x, y)
    return [np.ones(len(x)), x * x, x * y, y * y]


def _residuals(group: Ints, weight: Floats, length: Floats, *columns: Floats) -> list[Floats]:
    """Return what a quadratic in `length` leaves in each group, times the root of the weight, by Gram-Schmidt."""

    def dot(a: Floats, b: Floats) -> Floats:
        return np.bincount(group, a * b)[group].astype(np.float64)

    left = [np.sqrt(weight) * column for column in (1.0, length, length * length, *columns)]
    noise = [_FITTED * dot(column, column) for column in left]
    for step in range(3):
        direction = left[step]
        size = dot(direction, direction)
        size[size <= noise[step]] = np.inf
        left[step + 1 :] = [column - direction * dot(direction, column) / size for column in left[step + 1 :]]
    return [column * (dot(column, column) > least) for column, least in zip(left[3:], noise[3:], strict=True)]

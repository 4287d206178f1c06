"""Where a model fails, and how far its score rests on the countries that the dataset happens to have."""

import numpy as np
import pandas as pd
import scipy
from scipy.special import stdtrit

from fusionbench.analysis.estimates import country_names, figures, regions
from fusionbench.analysis.titles import WRONG_TITLE
from fusionbench.countries import DISTANCES
from fusionbench.dataset.schema import CELL
from fusionbench.metrics import METRICS
from fusionbench.metrics.counts import Floats, Ints
from fusionbench.scoring import DIRECTION, FUSION
from fusionbench.stats import Estimate, FamilySums, culture_r, family_sums, jackknife
from fusionbench.stats.headline import correlations
from fusionbench.stats.regression import holm, two_sided

_NOISE = 1e-9
_PRODUCTS = [(0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2)]
"""Of distance, score and log length, in the order of `stats.sums.SUMS`."""


def weakest_countries(scores: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each country with a failed answer, the highest `rate` first. It needs `recipe_features`.

    An answer fails when it is not valid, or its title names only another country. `rate` is the share of the
    country's answers that fail, and `other_rate` that of all other countries'. `p_holm` is from Fisher's one-sided
    test, allowing for the number of countries. It counts cells, since one cell's answers tend to fail together.
    `failure` is the commonest status or `wrong_title`, and `row` the index label of one such answer.
    """
    failure = scores["status"].where(scores["status"] != "ok").mask(scores["title_outcome"] == "other", WRONG_TITLE)
    rows = scores[CELL].assign(failure=failure, failed=failure.notna(), row=scores.index)
    found = rows.groupby("country")["failed"].agg(answers="size", failed="sum", rate="mean")
    cells = rows.groupby(["country", "dish_id"])["failed"].mean().groupby("country").agg(["size", "sum"])
    asked, failed = cells["size"].to_numpy(), cells["sum"].round().to_numpy()
    p = scipy.stats.hypergeom.sf(failed - 1, asked.sum(), failed.sum(), asked)
    others = (len(rows) - found["answers"]).replace(0, np.nan)
    found = found.assign(other_rate=(found["failed"].sum() - found["failed"]) / others, p=p, p_holm=holm(p))
    kinds = rows.groupby(["country", "failure"])["row"].agg(times="size", row="first").reset_index()
    commonest = kinds.sort_values("times", ascending=False, kind="stable").drop_duplicates("country")
    found = found.reset_index().merge(commonest.drop(columns="times"))
    found.insert(1, "name", country_names(found["country"]))
    return pd.DataFrame(found).sort_values(["rate", "failed"], ascending=False, ignore_index=True)


def by_country(scores: pd.DataFrame, humans: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each country that a dish was adapted to. It needs `recipe_features` in `scores`.

    Beside the counts are the shares of valid and of faithful answers, the titles' error rate, and each score's mean.
    `excess` is the score minus the humans' in the same cell, in their standard deviations, averaged over the
    metrics and the `shared_cells`.
    """
    found = _by(scores, humans, "country")
    found.insert(1, "name", country_names(found["country"]))
    found.insert(2, "region", regions(found["country"]))
    return found


def by_region(scores: pd.DataFrame, humans: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of `by_country` for each region."""
    return _by(scores.assign(region=regions(scores["country"])), humans, "region")


def without_each_country(scores: pd.DataFrame, sums: FamilySums) -> pd.DataFrame:
    """Return `culture_r` when the recipes for each `country` are left out in turn. `sums` are those of `scores`.

    Leaving a country out of a group of n lowers each of its centred sums of products by the country's own mean
    product, plus the product of its means over n - 1. So one pass serves all countries.
    """
    rows = scores[(scores["status"] == "ok") & ~scores["home"] & (scores["length"] > 0)]
    country, codes = pd.factorize(rows["country"], sort=True)
    group = rows.groupby([rows["dish_id"], rows["variant"].fillna("")]).ngroup().to_numpy()
    length = np.log(rows["length"].to_numpy(np.float64))
    full = sums.values.sum(axis=0)
    lost = np.zeros((len(codes), *full.shape))
    for m, metric in enumerate(METRICS):
        for d, distance in enumerate(DISTANCES):
            values = np.array([rows[distance].to_numpy(np.float64), rows[metric].to_numpy(np.float64), length])
            kept = ~np.isnan(values).any(axis=0)
            lost[:, m, d] = _losses(values[:, kept], group[kept], country[kept], len(codes))
    left = np.where((full != 0) & (np.abs(full - lost) > _NOISE * np.abs(full)), full - lost, 0.0)
    counted = lost[..., 0].any(axis=(1, 2))
    return pd.DataFrame(
        {"country": codes.to_numpy()[counted], "culture_r": correlations(left[counted]).mean(axis=(1, 2))}
    )


def wider_interval(scores: pd.DataFrame, sums: FamilySums | None = None) -> pd.DataFrame:
    """Return one row: `culture_r` with an interval that speaks for other countries as well as for other dishes.

    Its variance is that of the jackknife over families plus that of the jackknife over `countries`. The noise of
    single recipes is in both, so it errs on the wide side. `sums` are those of `scores`, if they are at hand.
    """
    sums = sums or family_sums(scores)
    narrow, left_out = culture_r(sums), without_each_country(scores, sums)["culture_r"].to_numpy()
    wide = Estimate(narrow.value, families=narrow.families)
    if (
        narrow.value is not None
        and narrow.se is not None
        and (other := jackknife(narrow.value, left_out).se) is not None
    ):
        se, freedom = float(np.hypot(narrow.se, other)), min(narrow.families, len(left_out)) - 1
        margin, value = se * float(stdtrit(freedom, 0.975)), narrow.value
        wide = Estimate(value, se, value - margin, value + margin, narrow.families, two_sided(value, se, freedom))
    return pd.DataFrame([figures("culture_r", wide) | {"countries": len(left_out)}])


def _losses(values: Floats, group: Ints, country: Ints, countries: int) -> Floats:
    """Return what each country takes from the sums: its cells that have a partner, then the products."""
    cells, cell = np.unique(group * countries + country, return_inverse=True)
    group_of, size = cells // max(countries, 1), np.bincount(cell)
    others = np.bincount(group_of)[group_of] - 1
    means = [np.bincount(cell, column) / size for column in values]
    centres = [np.bincount(group_of, mean)[group_of] / (others + 1) for mean in means]
    within = [column - mean[cell] for column, mean in zip(values, means, strict=True)]
    offset = [mean - centre for mean, centre in zip(means, centres, strict=True)]
    parts = [np.ones(len(cells))]
    for a, b in _PRODUCTS:
        inside = np.bincount(cell, within[a] * within[b]) / size
        # The last country of a group has nothing to be compared with, and goes too.
        partner = np.where(others == 1, np.bincount(group_of, inside)[group_of] - inside, 0)
        parts.append(inside + partner + offset[a] * offset[b] * (others + 1) / np.maximum(others, 1))
    return np.column_stack([np.bincount(cells % max(countries, 1), part * (others > 0), countries) for part in parts])


def _by(scores: pd.DataFrame, humans: pd.DataFrame, key: str) -> pd.DataFrame:
    foreign, metrics = scores[~scores["home"]], list(METRICS)
    means = [name for name in (*FUSION, *METRICS, *DIRECTION) if name in scores]
    outcome = foreign["title_outcome"]
    wrong = (outcome == "other").astype("float64").where(outcome.notna() & (outcome != "none"))
    found = (
        foreign.assign(valid=foreign["status"] == "ok", wrong=wrong)
        .groupby(key)
        .agg(
            answers=("valid", "size"),
            families=("family", "nunique"),
            valid_rate=("valid", "mean"),
            faithful=("faithful", "mean"),
            title_error_rate=("wrong", "mean"),
            **{name: (name, "mean") for name in means},
        )
    )
    ours = foreign.groupby(list(dict.fromkeys([*CELL, key])))[metrics].mean()
    theirs = humans.groupby(CELL)[metrics].mean().reindex(pd.MultiIndex.from_frame(ours.index.to_frame()[CELL]))
    spread = humans[metrics].std()
    excess = ((ours - theirs.to_numpy()) / spread.where(spread > _NOISE)).mean(axis=1).groupby(key)
    return found.assign(excess=excess.mean(), shared_cells=excess.count()).reset_index()

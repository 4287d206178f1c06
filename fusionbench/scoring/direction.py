"""`cuisine_shift` and `dish_kept`: a writer's mean margins over the humans' on the same cells.

The margin of answers a and b, whose profiles are A and B, is (a - b) . (A - B) / 2. For `cuisine_shift` the two
share a dish and a variant, and the profiles are their countries'. For `dish_kept` they share a country, and the
profiles are their dishes'. Whatever a writer does in both answers cancels.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from fusionbench.dataset.schema import CELL
from fusionbench.metrics.counts import Bools, Floats, Ints
from fusionbench.scoring.corpus import NO_RECIPE, Lemmas
from fusionbench.scoring.profiles import Profiles
from fusionbench.scoring.table import DIRECTION
from fusionbench.stats.descriptive import mean_over_cells
from fusionbench.stats.intervals import Replicates

_COLUMNS = ["dish_id", "family", "country", "variant"]
_NOISE = 1e-12


@dataclass(frozen=True, eq=False)
class Writer:
    """One writer's valid foreign answers, as far as their margins depend on them."""

    rows: pd.DataFrame
    """`dish_id`, `family`, `country` and `variant`."""
    words: csr_array
    """Their `Profiles.presence`."""
    place: Ints
    """Each row's place in `words`, which parts of one run share."""
    human: bool = False
    """Whether `words` are the corpus's own texts."""

    def among(self, keys: pd.DataFrame) -> "Writer":
        """Return the rows that agree with one of `keys` in all of its columns."""
        return self.where(self.has(keys))

    def has(self, keys: pd.DataFrame) -> Bools:
        return pd.MultiIndex.from_frame(self.rows[list(keys)]).isin(pd.MultiIndex.from_frame(keys))

    def where(self, kept: Bools) -> "Writer":
        return Writer(self.rows[kept], self.words, self.place[kept], self.human)


@dataclass(frozen=True, eq=False)
class Margins:
    """How much better a writer's answers fit their own profiles than each other's."""

    rows: "pd.Series[float]"
    """Each row's mean margin against its rivals, under its own index; NaN where it has none."""
    mean: Replicates
    """Over each cell, then over cells."""


@dataclass(frozen=True, eq=False)
class Direction:
    """A writer's two scores of direction."""

    scores: dict[str, Replicates]
    """By name. 1 is as much as the humans, and 0 is not at all."""
    rows: pd.DataFrame
    """Each answer's own two values in the same unit, under its index in the score table."""


def words_of(profiles: Profiles, lemmas: Iterable[Lemmas]) -> csr_array:
    """Return `Profiles.presence` of texts that come in batches."""
    return vstack([profiles.presence(profiles.corpus.number(batch)) for batch in lemmas], format="csr")


def model_answers(scores: pd.DataFrame, words: csr_array) -> Writer:
    """Return a model as a writer. The index of `scores` gives each row's place in `words`."""
    rows = scores.loc[_counted(scores), _COLUMNS]
    return Writer(rows, words, rows.index.to_numpy())


def human_answers(profiles: Profiles, scores: pd.DataFrame) -> Writer:
    """Return people as a writer. `scores` holds variations of the profiles' own dataset."""
    rows = scores[_counted(scores)]
    return Writer(rows[_COLUMNS], profiles.recipe_words, profiles.corpus.texts_of(rows), human=True)


def directions(profiles: Profiles, writers: Sequence[Writer], humans: Writer) -> list[Direction]:
    """Return each writer's scores, in units of the humans' on the same cells."""
    sides = [side for writer in writers for side in (writer, _unit(writer, humans))]
    margins = list(zip(shift_margins(profiles, sides), (kept_margins(profiles, side) for side in sides), strict=True))
    found = []
    for ours, theirs_ in zip(margins[::2], margins[1::2], strict=True):
        scores, rows = zip(*map(in_human_units, ours, theirs_), strict=True)
        table = pd.DataFrame(dict(zip(DIRECTION, rows, strict=True)))
        found.append(Direction(dict(zip(DIRECTION, scores, strict=True)), table))
    return found


def _unit(writer: Writer, humans: Writer) -> Writer:
    """Return the humans on the writer's cells. For a cell that they lack, all their cells of that dish stand in."""
    lacking = writer.rows.loc[~writer.has(humans.rows[CELL].drop_duplicates()), ["dish_id"]]
    return humans.where(humans.has(writer.rows[CELL].drop_duplicates()) | humans.has(lacking.drop_duplicates()))


def _counted(scores: pd.DataFrame) -> "pd.Series[bool]":
    return (scores["status"] == "ok") & ~scores["home"]


def in_human_units(ours: Margins, humans: Margins) -> tuple[Replicates, "pd.Series[float]"]:
    """Return the score and each row's value. There are none where the humans' own margin is not above 0."""
    families = sorted(ours.mean.left_out | humans.mean.left_out)
    if not ours.mean.left_out or humans.mean.full <= 0:
        return Replicates.none(), ours.rows * np.nan
    full, units = ours.mean.full / humans.mean.full, humans.mean.over(families)
    if (units > 0).all():
        left_out = dict(zip(families, (ours.mean.over(families) / units).tolist(), strict=True))
    else:
        # The unit rests on one family, so there is a figure and no interval.
        left_out = {families[units.argmin()]: full}
    return Replicates(full=full, left_out=left_out), ours.rows / humans.mean.full


def shift_margins(profiles: Profiles, writers: Sequence[Writer]) -> list[Margins]:
    """Return each writer's margins, where a row's rivals are the other countries of its dish and variant."""
    values = [np.full(len(writer.rows), np.nan) for writer in writers]
    by_family = [writer.rows.groupby("family").indices for writer in writers]
    countries = [profiles.countries.get_indexer(pd.Index(writer.rows["country"])) for writer in writers]
    groups = [w.rows.groupby(["dish_id", "variant"], dropna=False).ngroup().to_numpy() for w in writers]
    for family in sorted({str(name) for families in by_family for name in families}):
        cuisines = profiles.cuisines(family)
        for writer, country, group, families, found in zip(writers, countries, groups, by_family, values, strict=True):
            at = np.asarray(families.get(family, []), dtype=np.int64)
            at = at[(country[at] >= 0) & cuisines.has[country[at]]]
            if len(at):
                asked, own = np.unique_inverse(country[at])
                nearness = cuisines.nearness(profiles.vectors(writer.words[writer.place[at]]))[:, asked]
                margins = _pair_margins(nearness, np.unique_inverse(group[at]).inverse_indices, own)
                margins[np.arange(len(at)), own] = np.nan
                found[at] = _mean(np.nansum(margins, axis=1), (~np.isnan(margins)).sum(axis=1))
    rows = [writer.rows.assign(margin=found) for writer, found in zip(writers, values, strict=True)]
    return [Margins(one["margin"], mean_over_cells(one, "margin")) for one in rows]


def kept_margins(profiles: Profiles, writer: Writer) -> Margins:
    """Return the margins, where a row's rivals are the dishes of other families that were answered for its country.

    A pair spans two families. So a family that is left out also stops being anyone's rival: leaving out its own rows
    alone would halve the interval.
    """
    family, names = pd.factorize(writer.rows["family"], sort=True)
    dish_ids, values = writer.rows["dish_id"].to_numpy(), np.full(len(family), np.nan)
    # The last place is that of no family left out.
    sums, cells, paired = np.zeros(len(names) + 1), np.zeros(len(names) + 1), np.zeros(len(names), dtype=bool)
    for at in map(np.asarray, writer.rows.groupby("country").indices.values()):
        dishes, first, own = np.unique(dish_ids[at], return_index=True, return_inverse=True)
        is_of = family[at][first][:, None] == np.arange(len(names) + 1)
        rivals = family[at][first][:, None] != family[at][first]
        if not rivals.any():
            continue
        vectors = profiles.vectors(writer.words[writer.place[at]])
        texts = writer.place[at] if writer.human else np.full(len(at), NO_RECIPE)
        nearness = profiles.dishes.nearness(vectors, texts)[:, list(map(profiles.dishes.place_of, dishes))]
        margins = _pair_margins(nearness, np.zeros_like(own), own) * rivals[own]
        values[at] = margins.sum(axis=1) / rivals.sum(axis=1)[own]
        stays = (~is_of).astype(np.float64)
        left = _mean(_cell_means(margins, own, len(dishes)) @ stays, (rivals @ stays) * stays)
        sums, cells = sums + np.nansum(left, axis=0), cells + (~np.isnan(left)).sum(axis=0)
        paired[family[at]] = True
    means = sums / np.maximum(cells, 1)
    left_out = dict(zip(names[paired], means[:-1][paired].tolist(), strict=True))
    return Margins(pd.Series(values, writer.rows.index), Replicates(full=means[-1], left_out=left_out))


def _pair_margins(nearness: Floats, group: Ints, own: Ints) -> Floats:
    """Return each row's margin against its group's mean answer for each profile, or NaN where the group has none.

    `nearness` holds each row's product with each profile, and `own` says which is the row's.
    """
    rows, count = np.arange(len(own)), nearness.shape[1]
    means = _cell_means(nearness, group * count + own, (group.max() + 1) * count).reshape(-1, count, count)
    at_own = nearness[rows, own][:, None] - means[group, :, own]
    margins = (at_own + (np.diagonal(means, axis1=1, axis2=2)[group] - nearness)) / 2
    return np.where(np.abs(margins) < _NOISE, 0.0, margins)


def _cell_means(values: Floats, cell: Ints, cells: int) -> Floats:
    adder = csr_array((np.ones(len(cell)), (cell, np.arange(len(cell)))), shape=(cells, len(cell)))
    return _mean(adder @ values, np.bincount(cell, minlength=cells)[:, None])


def _mean(sums: Floats, counts: Floats | Ints) -> Floats:
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))

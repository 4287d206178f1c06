"""Which dish, country and variant each prompt is for, in the order of asking."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fusionbench.dataset import Dataset
from fusionbench.dataset.schema import CELL
from fusionbench.errors import FusionbenchError
from fusionbench.locations import bundled
from fusionbench.prompts.wording import Variant, stock_wording

KEY = [*CELL, "variant"]
"""The columns that name one prompt."""
FIXED_TRACKS = ("open", "dev")
"""The subsets whose prompts on open2 are listed in `tasks/NAME_track.csv`."""
MAX_PROMPTS = 5_000_000


def prompt_keys(
    dataset: Dataset, variants_per_dish: int | None = None, variants: Sequence[Variant] | None = None
) -> pd.DataFrame:
    """Return `KEY` of every prompt, in the order of asking. `variants` are by default the stock 44.

    With k of n variants per dish, dish number i takes variants (i k + j) mod n for j below k; None means all of them.
    A group (one dish under one variant) is consecutive, and every family has its turn before any has a second,
    so that the first N prompts are whole groups from many families. The full task starts with the lite one.
    """
    ids = _ids(variants)
    if variants_per_dish is not None and not 1 <= variants_per_dish <= len(ids):
        raise FusionbenchError(f"variants_per_dish must be from 1 to {len(ids)}, not {variants_per_dish}.")
    dishes = dataset.dishes[["dish_id", "name"]].sort_values("dish_id", ignore_index=True)
    dishes = dishes.assign(number=dishes.index, turn=dishes.groupby("name").cumcount())
    one_round = dataset.cells.merge(dishes, on="dish_id").sort_values(["turn", "number", "country"])
    if (total := len(one_round) * (variants_per_dish or len(ids))) > MAX_PROMPTS:
        raise FusionbenchError(
            f"That is {total:,} prompts, and one run may hold {MAX_PROMPTS:,}. Use fewer variants, or the lite task."
        )
    first = one_round["number"].to_numpy() * (variants_per_dish or 1)
    rounds = [one_round.assign(variant=ids[(first + j) % len(ids)])[KEY] for j in range(variants_per_dish or len(ids))]
    return pd.concat(rounds, ignore_index=True)


def has_track(dataset: Dataset, track: str = "open") -> bool:
    """Return whether the dataset has all cells of a fixed track, as a copy of open2 has under any name."""
    return bool(among(_listed(track), dataset.cells, CELL).all())


def track_keys(dataset: Dataset, track: str = "open", variants: Sequence[Variant] | None = None) -> pd.DataFrame:
    """Return a fixed track's prompts. Other `variants` than the stock ones are dealt to its groups in turn."""
    if not has_track(dataset, track):
        raise FusionbenchError(
            f"The {track} track asks for dishes of the dataset open2, which {dataset.name} does not have. Leave out "
            f"the dataset, or run the task fusion_culture_lite on {dataset.name}."
        )
    keys, ids = _listed(track), _ids(variants)
    if set(ids) == set(_ids(None)):
        return keys
    group = keys.groupby(["dish_id", "variant"], sort=False).ngroup().to_numpy()
    return keys.assign(variant=ids[group % len(ids)]).drop_duplicates(ignore_index=True)


def among(keys: pd.DataFrame, others: pd.DataFrame, columns: Sequence[str] = KEY) -> "pd.Series[bool]":
    """Return whether each row's key is one of `others`."""
    return joined(keys, columns).isin(joined(others, columns))


def joined(keys: pd.DataFrame, columns: Sequence[str] = KEY) -> "pd.Series[str]":
    """Return each key as one string."""
    text = keys[columns[0]].astype("str")
    for name in columns[1:]:
        text = text + "\t" + keys[name].astype("str")
    return text


def _listed(track: str) -> pd.DataFrame:
    return pd.read_csv(bundled("tasks", f"{track}_track.csv"), dtype="str", keep_default_na=False)[KEY]


def _ids(variants: Sequence[Variant] | None) -> np.ndarray:
    return np.array([variant.id for variant in variants or stock_wording().variants])

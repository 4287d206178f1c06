"""The figures on a dataset's card."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from fusionbench import text
from fusionbench.countries import COUNTRIES, DISTANCE_LABELS, DISTANCES, REGIONS
from fusionbench.dataset.schema import CELL, PROVENANCE, Dataset, with_provenance

Spread = tuple[float, float] | None
"""A mean and a standard deviation."""

FEW_REFERENCES = 5
_BANDS = 4

# Table 2 of Crossing Boundaries: knowledge base, same country, different country, all variations.
_PAPER: dict[str, list[Spread]] = {
    "Recipes per dish": [(60.98, 147.3), (15.24, 37.26), (193.75, 366.13), (208.96, 293.95)],
    "Tokens per recipe": [(543.75, 231.05), (548.74, 246.67), (572.64, 271.13), (552.93, 261.26)],
    "Lemmas per recipe": [(68.52, 28.12), (68.86, 30.21), (71.95, 33.07), (69.77, 32.22)],
    "Ingredients per dish": [(136.3, 164.47), (48.98, 58.8), (315.92, 376.47), (275.58, 329.85)],
    "New ingredients per dish": [None, (23.2, 28.15), (289.77, 347.64), (275.74, 346.22)],
}


@dataclass(frozen=True)
class Statistic:
    label: str
    ours: list[Spread]
    paper: list[Spread]
    """Either is empty where only the other side has the figure."""


def table_2(dataset: Dataset) -> list[Statistic]:
    """Return the rows of the paper's Table 2, for references and for same-country, foreign and all variations."""
    recipes = _with_origins(dataset)
    varied = recipes["role"] == "variation"
    groups = [recipes[rows] for rows in (~varied, varied & recipes["home"], varied & ~recipes["home"], varied)]
    dish_ids = list(dataset.dishes["dish_id"])
    known = dict(zip(dish_ids, map(set, dataset.dishes["reference_ingredients"]), strict=True))
    name_of = cache(text.ingredient_name)

    def names(group: pd.DataFrame) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {dish_id: set() for dish_id in dish_ids}
        for dish_id, lines in zip(group["dish_id"], group["ingredients"], strict=True):
            found[dish_id].update(filter(None, map(name_of, lines)))
        return found

    used = [names(group) for group in groups[1:]]
    values: dict[str, list[list[int]]] = {
        "Recipes per dish": [list(g["dish_id"].value_counts().reindex(dish_ids, fill_value=0)) for g in groups],
        "Tokens per recipe": [],
        "Words per recipe": [[len(steps.split()) for steps in group["instructions"]] for group in groups],
        "Characters per recipe": [list(map(len, group["instructions"])) for group in groups],
        "Lemmas per recipe": [list(map(len, group["lemmas"])) for group in groups],
        "Ingredients per dish": [list(map(len, found.values())) for found in (known, *used)],
        "New ingredients per dish": [[], *([len(found[d] - known[d]) for d in dish_ids] for found in used)],
    }
    return [Statistic(label, list(map(_spread, row)), _PAPER.get(label, [])) for label, row in values.items()]


def by_source(dataset: Dataset) -> list[tuple[str, str, int]]:
    """Return the number of distinct recipes of each source, by where their country came from."""
    counts = with_provenance(dataset.recipes, dataset.sources).drop_duplicates("recipe_id").groupby(PROVENANCE).size()
    return [(source, found_in, count) for source, found_in, count in counts.reset_index().to_numpy()]


def by_region(dataset: Dataset) -> list[dict[str, object]]:
    """Return a row for every region, with or without recipes, by the country of each recipe and cell."""
    recipes, foreign = dataset.recipes, _foreign_cells(dataset)
    rows: list[dict[str, object]] = []
    for region in REGIONS:
        codes = [code for code, country in COUNTRIES.items() if country.region == region]
        there = recipes[recipes["country"].isin(codes)]
        rows.append(
            {
                "region": region,
                "countries": there["country"].nunique(),
                "dishes": int(dataset.dishes["origin"].isin(codes).sum()),
                "references": int((there["role"] == "reference").sum()),
                "variations": int((there["role"] == "variation").sum()),
                "cells": int(foreign["country"].isin(codes).sum()),
            }
        )
    return rows


def by_distance(dataset: Dataset) -> list[dict[str, object]]:
    """Return for each distance the foreign cells that have it, in equal bands over its range."""
    foreign = _foreign_cells(dataset).merge(dataset.distances, how="left", on=["origin", "country"])
    rows: list[dict[str, object]] = []
    for distance in DISTANCES:
        known = foreign[distance].dropna()
        rows.append(
            {
                "label": DISTANCE_LABELS[distance],
                "known": len(known),
                "share": len(known) / len(foreign) if len(foreign) else None,
                "bands": np.histogram(known, _BANDS)[0].tolist(),
            }
        )
    return rows


def overview(dataset: Dataset) -> dict[str, object]:
    """Return the dataset's size, and the figures behind its known biases."""
    recipes = _with_origins(dataset)
    variations = recipes[recipes["role"] == "variation"]
    references = recipes.loc[recipes["role"] == "reference", "dish_id"].value_counts()
    per_cell = variations[~variations["home"]].groupby(CELL).size()
    shares = variations["country"].value_counts(normalize=True).sort_index().nlargest(5)
    return {
        "dishes": len(dataset.dishes),
        "families": dataset.dishes["name"].nunique(),
        "countries": recipes["country"].nunique(),
        "rows": len(recipes),
        "distinct": recipes["recipe_id"].nunique(),
        "references": len(recipes) - len(variations),
        "variations": len(variations),
        "cells": len(per_cell),
        "single_cells": int((per_cell == 1).sum()),
        "few_references": FEW_REFERENCES,
        "thin_dishes": int((references < FEW_REFERENCES).sum()),
        "leading": [COUNTRIES[code].name if code in COUNTRIES else code for code in shares.index],
        "leading_share": float(shares.sum()),
    }


def _with_origins(dataset: Dataset) -> pd.DataFrame:
    recipes = dataset.recipes.merge(dataset.dishes[["dish_id", "origin"]], on="dish_id")
    return recipes.assign(home=recipes["country"] == recipes["origin"])


def _foreign_cells(dataset: Dataset) -> pd.DataFrame:
    pairs = dataset.cells.merge(dataset.dishes[["dish_id", "origin"]], on="dish_id")
    return pairs[pairs["country"] != pairs["origin"]]


def _spread(values: list[int]) -> Spread:
    if not values:
        return None
    return float(np.mean(values)), float(np.std(values, ddof=1)) if len(values) > 1 else float("nan")

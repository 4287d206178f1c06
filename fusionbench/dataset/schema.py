"""The dataset in memory: its tables, their columns, and the fingerprint of their content."""

import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from operator import eq
from typing import Any

import pandas as pd
import pyarrow as pa

from fusionbench.countries import DISTANCES, find_country

_TEXTS = pa.list_(pa.string())

DISHES = pa.schema(
    {
        "dish_id": pa.string(),
        "name": pa.string(),
        "aliases": _TEXTS,
        "origin": pa.string(),
        "reference_ingredients": _TEXTS,
    }
)
RECIPES = pa.schema(
    {
        "dish_id": pa.string(),
        "recipe_id": pa.string(),
        "role": pa.string(),
        "country": pa.string(),
        "title": pa.string(),
        "ingredients": _TEXTS,
        "instructions": pa.string(),
        "lemmas": _TEXTS,
        "source": pa.string(),
        "country_from": pa.string(),
    }
)
DISTANCE_TABLE = pa.schema({"origin": pa.string(), "country": pa.string()} | dict.fromkeys(DISTANCES, pa.float64()))

TABLES = {"dishes": DISHES, "recipes": RECIPES, "distances": DISTANCE_TABLE}
"""The configs that every dataset has, by name."""
CELL = ["dish_id", "country"]
"""The columns that name a cell: one dish in one country."""
KEYS = {"dishes": ["dish_id"], "recipes": ["dish_id", "recipe_id"], "distances": ["origin", "country"]}
"""The columns that identify a row, and sort each table."""
PROVENANCE = ["source", "country_from"]
"""The columns of `recipes` that format 1 lacks."""
NAMED = ("globalfusion", "open", "open2", "sample")
"""The names that are reserved for the datasets that fusionbench itself defines."""


@dataclass(frozen=True)
class Source:
    """Something that a dataset was built from."""

    name: str
    url: str
    """Where people find it; empty for a user's own file."""
    terms: str
    citation: str
    sha256: str
    """The hash of the file, or of the members' names and contents for a folder and for the pinned collections."""
    redistributable: bool = False


@dataclass(frozen=True)
class Account:
    """What a build kept, and why it dropped the rest. `read` is `kept` plus the sum of `dropped`."""

    read: int = 0
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    """Source recipes by reason."""
    dishes_dropped: dict[str, str] = field(default_factory=dict)
    """The reason for each dish that is left out, by `dish_id`."""
    files_dropped: dict[str, str] = field(default_factory=dict)
    """The reason for each file of the authors' release that could not be read, by its name."""


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    """Fit to share: `globalfusion`, `open`, `open2`, `sample`, a Hub id or a plain label. Never a path."""
    fingerprint: str
    """SHA-256 of the content, in hex; independent of row order and file format."""
    dishes: pd.DataFrame
    """Sorted by `dish_id`. Dishes of one `name` are a family."""
    recipes: pd.DataFrame
    """Sorted by `dish_id`, then `recipe_id`. `role` is `reference` or `variation`.

    `source` is the name of one of `sources`. `country_from` is `title`, `label`, or `given` where the source is a
    dataset already.
    """
    distances: pd.DataFrame
    """One row for each origin and country that meet in a dish, home included; NaN where unknown."""
    model_written: bool = False
    """True for the sample: its recipes are never called human, and its results are never ranked."""
    revision: str | None = None
    """The resolved commit, when the dataset came from the Hub."""
    sources: tuple[Source, ...] = ()
    account: Account = field(default_factory=Account)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The dish and country pairs to ask for: each country of a dish's variations, and always its origin."""
        varied = self.recipes.loc[self.recipes["role"] == "variation", CELL]
        home = self.dishes[["dish_id", "origin"]].rename(columns={"origin": "country"})
        return pd.concat([varied, home]).drop_duplicates().sort_values(CELL, ignore_index=True)


def with_provenance(recipes: pd.DataFrame, sources: Sequence[Source]) -> pd.DataFrame:
    """Return `recipes` with `source` and `country_from` filled in where they came without them."""
    named = recipes["source"] if "source" in recipes else pd.Series("", index=recipes.index, dtype="str")
    recipes = recipes.assign(source=named.replace("", sources[0].name if sources else ""))
    if "country_from" in recipes:
        return recipes
    titled = map(eq, map(find_country, recipes["title"]), recipes["country"])
    return recipes.assign(country_from=["title" if in_title else "given" for in_title in titled])


def conform(config: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with the config's columns, types and row order. List cells are Python lists."""
    schema = TABLES[config]
    if config == "recipes":
        frame = with_provenance(frame, ())
    table = pa.table(
        {column.name: pa.array(frame[column.name].tolist(), column.type, from_pandas=True) for column in schema}
    )
    return to_frame(in_order(config, table))


def in_order(config: str, table: pa.Table) -> pa.Table:
    """Return `table` sorted by the config's keys, without a copy if it is so already."""
    order = [(key, "ascending") for key in KEYS[config]]
    keys = table.select(KEYS[config])
    return table if keys.sort_by(order).equals(keys) else table.sort_by(order)


def to_frame(table: pa.Table) -> pd.DataFrame:
    lists = [column.name for column in table.schema if pa.types.is_list(column.type)]
    frame: pd.DataFrame = table.drop_columns(lists).to_pandas()
    for name in lists:
        frame.insert(table.column_names.index(name), name, pd.Series(_python_lists(table[name]), dtype=object))
    return frame


def _python_lists(column: pa.ChunkedArray) -> list[list[str]]:
    """Return lists in which equal words share one string, at a tenth of the memory that `to_pylist` needs."""
    lists = column.combine_chunks()
    coded = lists.flatten().dictionary_encode(null_encoding="encode")
    words = coded.dictionary.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()]
    offsets = (lists.offsets.to_numpy() - lists.offsets[0].as_py()).tolist()
    return [words[start:end].tolist() for start, end in pairwise(offsets)]


def fingerprint(dishes: pd.DataFrame, recipes: pd.DataFrame, distances: pd.DataFrame) -> str:
    """Return the SHA-256 of the tables' content. Row order and the derived columns do not count."""
    tables: dict[str, Iterable[object]] = {
        "dishes": (
            [dish_id, name, sorted(aliases), origin]
            for dish_id, name, aliases, origin in _rows(dishes, "dish_id", "name", "aliases", "origin")
        ),
        "recipes": (
            [*texts, list(ingredients)]
            for *texts, ingredients in _rows(
                recipes, "dish_id", "recipe_id", "role", "country", "title", "instructions", "ingredients"
            )
        ),
        "distances": (
            [origin, country, *map(_rounded, values)]
            for origin, country, *values in _rows(distances, "origin", "country", *DISTANCES)
        ),
    }
    digest = hashlib.sha256()
    for name, rows in tables.items():
        digest.update(name.encode())
        digest.update(unordered_digest(hashlib.sha256(json.dumps(row).encode()).digest() for row in rows).encode())
    return digest.hexdigest()


def unordered_digest(digests: Iterable[bytes]) -> str:
    """Return one SHA-256 for many, whatever their order."""
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()


def _rows(frame: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(frame[column] for column in columns), strict=True)


def _rounded(value: float | None) -> str | None:
    """Return six significant digits, as sines and square roots differ in their last bits between machines."""
    if value is None or math.isnan(value):
        return None
    return f"{round(value, 9) + 0.0:.6g}"

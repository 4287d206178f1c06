"""Which prompts a run asks: a task's own subset, a slice of it by country, region or dish, and its shards."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote, unquote

import pandas as pd

from fusionbench.console import warn
from fusionbench.countries import COUNTRIES, REGIONS, plain, resolve_country
from fusionbench.dataset import Dataset
from fusionbench.dataset.schema import CELL
from fusionbench.errors import FusionbenchError, did_you_mean
from fusionbench.prompts.keys import FIXED_TRACKS, among, has_track, joined, prompt_keys, track_keys
from fusionbench.prompts.wording import Variant, stock_wording

TypedNames = str | Iterable[str] | None
"""A list, or one string with commas between the names."""
Variants = Sequence[Variant] | None
"""The variants of a run's own prompts, or None for the stock ones."""

_SLICED_BY = ("countries", "regions", "dishes")


@dataclass(frozen=True)
class Subset:
    """The prompts of `base` for one of `dishes` whose target is one of `countries` or lies in one of `regions`.

    An empty tuple means any. A run stores `str(subset)`, such as `lite+countries=FRA,JPN`.
    """

    base: str = "unknown"
    """`open`, `dev`, `full`, `lite`, `lite-K`, `variant-ID`, `all` for the humans, or `unknown`."""
    countries: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    dishes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, name: str) -> "Subset":
        base, *parts = name.split("+")
        chosen = {by: tuple(map(unquote, ids.split(","))) for by, _, ids in (part.partition("=") for part in parts)}
        if chosen.keys() - set(_SLICED_BY):
            raise FusionbenchError(f"Unknown subset {name!r}. A newer fusionbench may have written it.")
        return cls(base, **chosen)

    @classmethod
    def lite(cls, variants_per_dish: int, variants: Variants = None) -> "Subset":
        """Return the subset that asks each dish under that many variants."""
        return cls({len(_ids(variants)): "full", 1: "lite"}.get(variants_per_dish, f"lite-{variants_per_dish}"))

    @classmethod
    def covered_by(cls, dataset: Dataset, keys: pd.DataFrame) -> "Subset":
        """Return the subset that answers from elsewhere cover exactly, or the unknown one."""
        per_dish, rest = divmod(len(keys), len(dataset.cells))
        used = set(keys["variant"])
        if not used <= _ids(None):
            return cls()
        candidates = [cls(track) for track in FIXED_TRACKS if has_track(dataset, track)]
        if not rest and 1 <= per_dish <= len(_ids(None)):
            candidates += [cls.lite(per_dish), cls(f"variant-{min(used)}")]
        digest = keys_digest(keys)
        return next((one for one in candidates if keys_digest(one.keys(dataset)) == digest), cls())

    def __str__(self) -> str:
        return f"{self.base}+{self.slice}" if self.slice else self.base

    @property
    def slice(self) -> str:
        """The slice as it is stored, such as `countries=FRA,JPN`. It is empty for a whole task."""
        parts = {by: ",".join(quote(one, safe="") for one in getattr(self, by)) for by in _SLICED_BY}
        return "+".join(f"{by}={ids}" for by, ids in parts.items() if ids)

    @property
    def cells(self) -> "Subset":
        """What all subsets that ask about the same cells share. The humans are filed under it."""
        return self if self.base in FIXED_TRACKS else replace(self, base="all")

    def named(
        self, dataset: Dataset, countries: TypedNames = None, regions: TypedNames = None, dishes: TypedNames = None
    ) -> "Subset":
        """Return a slice, from names as people type them. A dish's name stands for that dish from every origin."""
        return Subset(self.base, _countries(countries), _regions(regions), _dishes(dataset, dishes))

    def sliced(
        self, dataset: Dataset, countries: TypedNames = None, regions: TypedNames = None, dishes: TypedNames = None
    ) -> "Subset":
        """Return the `named` slice if the task has any prompt in it, and say which of the names have none."""
        chosen = self.named(dataset, countries, regions, dishes)
        if chosen.slice:
            keys = (chosen if self.base in FIXED_TRACKS else replace(chosen, base="lite")).keys(dataset)
            absent = [COUNTRIES[code].name for code in sorted(set(chosen.countries).difference(keys["country"]))]
            absent += sorted(set(chosen.dishes).difference(keys["dish_id"]))
            if absent:
                more = " and more" if len(absent) > 10 else ""
                warn(f"This slice of the task has no prompt for {', '.join(absent[:10])}{more}.")
        return chosen

    def keys(self, dataset: Dataset, variants: Variants = None) -> pd.DataFrame:
        """Return `KEY` of each prompt, in the order of asking."""
        kind, _, detail = self.base.partition("-")
        if kind in FIXED_TRACKS:
            keys = track_keys(dataset, kind, variants)
        elif kind == "full":
            keys = prompt_keys(dataset, None, variants)
        elif kind == "lite":
            keys = prompt_keys(dataset, int(detail or 1), variants)
        elif detail in _ids(variants):
            keys = prompt_keys(dataset, 1).assign(variant=detail)
        else:
            listed = "The prompts have no such variant." if variants else "The variants are listed in tasks/README.md."
            raise FusionbenchError(f"Unknown subset or variant {str(self)!r}. {listed}")
        if (keys := keys[self._in_slice(keys)].reset_index(drop=True)).empty:
            wanted = self.slice.replace("+", " and ")
            raise FusionbenchError(f"On {dataset.name}, the task has no prompt with {wanted}. Widen the slice.")
        return keys

    def holds(self, dataset: Dataset, rows: pd.DataFrame) -> "pd.Series[bool]":
        """Return whether each row's `dish_id` and `country` are a cell that the subset asks about."""
        if self.base not in FIXED_TRACKS:
            return self._in_slice(rows)
        return self._in_slice(rows) & among(rows, track_keys(dataset, self.base), CELL)

    def prompts_left(self, dataset: Dataset, keys: pd.DataFrame, variants: Variants = None) -> int | None:
        """Return how many prompts follow `keys` if those are the subset's first ones, each once, and else None."""
        if self == Subset() or not set(keys["variant"]) <= _ids(variants):
            return None
        asked = self.keys(dataset, variants)
        return len(asked) - len(keys) if keys_digest(asked.head(len(keys))) == keys_digest(keys) else None

    def _in_slice(self, rows: pd.DataFrame) -> "pd.Series[bool]":
        inside = pd.Series(True, index=rows.index)
        if self.countries or self.regions:
            in_regions = [code for code, country in COUNTRIES.items() if _region_id(country.region) in self.regions]
            inside &= rows["country"].isin([*self.countries, *in_regions])
        if self.dishes:
            inside &= rows["dish_id"].isin(self.dishes)
        return inside


def keys_digest(keys: pd.DataFrame) -> str:
    """Return a short hash of the keys, whatever their order."""
    return hashlib.sha256("\n".join(joined(keys).sort_values().tolist()).encode()).hexdigest()[:12]


def parse_shard(shard: str) -> str:
    """Return `I/N` with I below N. N/N is the same as 0/N, so a job array may count from 0 or from 1."""
    match = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,6})\s*", shard)
    if not match or not int(match[1]) <= int(match[2]) > 0:
        raise FusionbenchError(f"The shard must be I/N with I from 0 to N, such as 2/8, not {shard!r}.")
    return f"{int(match[1]) % int(match[2])}/{int(match[2])}"


def in_shard(keys: pd.DataFrame, shard: str | None) -> pd.DataFrame:
    """Return one shard's keys. Dishes are dealt to the shards largest first, so the shards are of about one size."""
    if shard is None:
        return keys
    index, count = map(int, shard.split("/"))
    dishes = keys.groupby("dish_id").size().sort_values(ascending=False, kind="stable").index
    if count > len(dishes):
        raise FusionbenchError(f"{count} shards are more than the {len(dishes)} dishes to divide. Use fewer shards.")
    return keys[keys["dish_id"].isin(dishes[index::count])].reset_index(drop=True)


def _ids(variants: Variants) -> set[str]:
    return {variant.id for variant in variants or stock_wording().variants}


def _countries(typed: TypedNames) -> tuple[str, ...]:
    codes = set()
    for name in _listed(typed, "countries", lambda whole: resolve_country(whole) is not None):
        if not (code := resolve_country(name)):
            near = did_you_mean(name, [country.name for country in COUNTRIES.values()])
            hint = " It is a region: give it under `regions`." if _region_id(name) in map(_region_id, REGIONS) else near
            raise FusionbenchError(f"{name[:80]!r} is not a known country.{hint}")
        codes.add(code)
    return tuple(sorted(codes))


def _regions(typed: TypedNames) -> tuple[str, ...]:
    names = _listed(typed, "regions", lambda _: False)
    if unknown := [name for name in names if _region_id(name) not in map(_region_id, REGIONS)]:
        raise FusionbenchError(f"{unknown[0][:80]!r} is not a region. The regions are {', '.join(REGIONS)}.")
    return tuple(sorted(set(map(_region_id, names))))


def _dishes(dataset: Dataset, typed: TypedNames) -> tuple[str, ...]:
    if typed is None:
        return ()
    spellings, chosen = dish_spellings(dataset), set[str]()
    for name in _listed(typed, "dishes", lambda whole: plain(whole) in spellings):
        if plain(name) not in spellings:
            near = did_you_mean(name, dataset.dishes["name"])
            raise FusionbenchError(f"{dataset.name} has no dish {name[:80]!r}.{near}")
        chosen.update(spellings[plain(name)])
    return tuple(sorted(chosen))


def dish_spellings(dataset: Dataset) -> dict[str, dict[str, str]]:
    """Return the dishes, with their origins, that each spelling means. An id wins, then a name, then an alias."""
    ranks: list[dict[str, dict[str, str]]] = [{}, {}, {}]
    for dish_id, name, aliases, origin in dataset.dishes[["dish_id", "name", "aliases", "origin"]].to_numpy():
        for known, spellings in zip(ranks, [aliases, [name], [dish_id]], strict=True):
            for spelling in spellings:
                known.setdefault(plain(spelling), {})[dish_id] = origin
    return ranks[0] | ranks[1] | ranks[2]


def _listed(typed: TypedNames, what: str, is_one: Callable[[str], bool]) -> list[str]:
    """Return the names typed. `is_one` keeps one with a comma of its own, such as `Korea, Republic of`, whole."""
    if typed is None:
        return []
    names: list[str] = []
    for item in [typed] if isinstance(typed, str) else typed:
        names += [str(item)] if is_one(str(item)) else re.split(r"[,;\n]", str(item))
    if not (names := [name.strip() for name in names if name.strip()]):
        raise FusionbenchError(f"`{what}` is empty. Name at least one, or leave it out.")
    return names


def _region_id(name: str) -> str:
    return plain(name.replace("_", " ")).removeprefix("the ").replace(" ", "-")

"""Builds a dataset from corpora, from the authors' release or from the embedded sample, and describes the result."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fusionbench import text
from fusionbench.console import say
from fusionbench.countries import distance_table, geographic_distance
from fusionbench.dataset.catalogue import Dish, dish_id
from fusionbench.dataset.corpora import Corpus
from fusionbench.dataset.derive import assemble
from fusionbench.dataset.recipes import prepare
from fusionbench.dataset.release import read_release, release_sha256
from fusionbench.dataset.schema import Account, Dataset, Source, unordered_digest
from fusionbench.dataset.selection import MIN_FOREIGN, PAPER, Rules, SelectedDish, select
from fusionbench.dataset.sources import DISTANCE_SOURCES, fetch, pinned
from fusionbench.errors import FusionbenchError
from fusionbench.files import file_sha256
from fusionbench.formatting import one_line
from fusionbench.locations import bundled

PAPER_COUNTS = {"dishes": 500, "countries": 130, "variations": 104_710}


def from_corpora(name: str, corpora: Sequence[Corpus], catalogue: Sequence[Dish], rules: Rules) -> Dataset:
    sources = [corpus.source for corpus in corpora]
    tables = prepare_build([*sources, *_distance_sources()])
    rows = (row for corpus in corpora for row in corpus.sourced_rows())
    return _finish(name, *select(rows, catalogue, rules), sources, tables, rules)


def from_release(name: str, path: Path) -> Dataset:
    source = pinned("globalfusion").source(release_sha256(path))
    tables = prepare_build([source, *_distance_sources()])
    dataset = _finish(name, *read_release(path), [source], tables, PAPER)
    beside = (f"{n:,} {what} (the papers: about {PAPER_COUNTS[what]:,})" for what, n in counts(dataset).items())
    say(f"The release has SHA-256 {source.sha256} and gives {', '.join(beside)}.")
    for file, reason in dataset.account.files_dropped.items():
        say(f"Left out {one_line(file)}: {reason}.")
    return dataset


def counts(dataset: Dataset) -> dict[str, int]:
    """Return the dataset's side of `PAPER_COUNTS`."""
    return {
        "dishes": len(dataset.dishes),
        "countries": dataset.recipes["country"].nunique(),
        "variations": int((dataset.recipes["role"] == "variation").sum()),
    }


def prepare_build(sources: Sequence[Source]) -> list[Path]:
    """Return the distance tables. All that the end of a build needs is fetched first, so that it fails early."""
    tables = [fetch(key) for key in DISTANCE_SOURCES]
    text.load_lemmatizer()
    say("Building from these sources, under their terms:")
    say_terms(sources)
    return tables


def say_terms(sources: Sequence[Source]) -> None:
    for source in sources:
        say(f"  {one_line(source.name)}: {one_line(source.terms)}")


def _distance_sources() -> list[Source]:
    return [pinned(key).source() for key in DISTANCE_SOURCES]


def _finish(
    name: str,
    chosen: Sequence[SelectedDish],
    account: Account,
    sources: Sequence[Source],
    tables: Sequence[Path],
    rules: Rules,
) -> Dataset:
    if not chosen:
        raise FusionbenchError(
            f"No dish in {' and '.join(source.name for source in sources)} has {rules.min_references} references and "
            f"{MIN_FOREIGN} foreign variations, so nothing was built.\n{describe_account(account)}\n"
            "`fusionbench data propose SOURCE` lists the dishes that a corpus does cover, for --dishes."
        )
    dishes = pd.DataFrame(
        {
            "dish_id": one.dish.dish_id,
            "name": one.dish.name,
            "aliases": list(one.dish.aliases),
            "origin": one.dish.origin,
        }
        for one in chosen
    )
    recipes = pd.DataFrame(
        recipe.row(one.dish.dish_id, role)
        for one in chosen
        for role, group in (("reference", one.references), ("variation", one.variations))
        for recipe in group
    )
    distances = distance_table({(one.dish.origin, recipe.country) for one in chosen for recipe in one.recipes}, *tables)
    sources = [*sources, *_distance_sources()]
    pooled = {one.dish.dish_id: one.pooled_ingredients for one in chosen}
    return assemble(name, dishes, recipes, distances, sources, account, pooled_ingredients=pooled)


def sample_files() -> list[Path]:
    return [bundled("hf_dataset", "sample", name) for name in ("dishes.csv", "recipes.jsonl", "distances.csv")]


def build_sample() -> Dataset:
    """Return the embedded sample, whose recipes are model-written and whose distances are model-estimated."""
    dishes_file, recipes_file, distances_file = sample_files()
    dishes = pd.read_csv(dishes_file, dtype=str, keep_default_na=False)
    dishes["dish_id"] = [dish_id(name, origin) for name, origin in zip(dishes["name"], dishes["origin"], strict=True)]
    dishes["aliases"] = dishes["aliases"].map(lambda cell: sorted(filter(None, map(str.strip, cell.split("|")))))

    with recipes_file.open(encoding="utf-8") as file:
        written = [json.loads(line) for line in file]
    recipes = pd.DataFrame(
        prepare(one["country"], one["title"], one["ingredients"], one["instructions"]).row(
            dish_id(one["dish"], one["origin"]), one["role"]
        )
        for one in written
    )

    pairs = recipes.merge(dishes, on="dish_id")[["origin", "country"]].drop_duplicates()
    distances = pairs.merge(pd.read_csv(distances_file), how="left", on=["origin", "country"], validate="one_to_one")
    distances["geographic"] = list(map(geographic_distance, distances["origin"], distances["country"]))

    digest = unordered_digest(bytes.fromhex(file_sha256(path)) for path in sample_files())
    source = pinned("sample").source(digest)
    account = Account(read=len(written), kept=len(written))
    return assemble("sample", dishes, recipes, distances, [source], account, model_written=True)


def describe_account(account: Account) -> str:
    counted = [(account.read, "recipes read"), *((n, f"dropped: {why}") for why, n in account.dropped.items())]
    counted.append((account.kept, "recipes kept"))
    counted += [(n, f"dishes left out: {why}") for why, n in Counter(account.dishes_dropped.values()).most_common()]
    counted += [(1, f"file left out: {one_line(name)}: {why}") for name, why in account.files_dropped.items()]
    return "\n".join(f"{count:>11,}  {what}" for count, what in counted)


def describe(dataset: Dataset) -> str:
    """Return what a build says when it ends: its account, the dataset's size and its fingerprint."""
    dishes, recipes = dataset.dishes, dataset.recipes
    references = int((recipes["role"] == "reference").sum())
    label = " (model-written recipes, model-estimated distances)" if dataset.model_written else ""
    return (
        f"{describe_account(dataset.account)}\n"
        f"{dataset.name}{label}: {len(dishes):,} dishes in {dishes['name'].nunique():,} families, "
        f"{references:,} references, {len(recipes) - references:,} variations, "
        f"{recipes['country'].nunique():,} countries, {len(dataset.cells) - len(dishes):,} foreign cells.\n"
        f"Fingerprint: {dataset.fingerprint}"
    )

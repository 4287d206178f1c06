"""The one way from an answer to its scores, for a run's table, for people's recipes and for texts in memory."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from joblib import Parallel, delayed, effective_n_jobs

from fusionbench.console import progress, warn
from fusionbench.countries import COUNTRIES, resolve_country
from fusionbench.dataset import Dataset, load_dataset
from fusionbench.errors import FusionbenchError, did_you_mean
from fusionbench.files import atomic
from fusionbench.locations import cache_dir
from fusionbench.metrics import METRICS, KnowledgeBase, MetricSettings
from fusionbench.metrics.counts import Ints
from fusionbench.prompts import KEY, Prompts, Subset
from fusionbench.scoring.copying import CopyFinder
from fusionbench.scoring.corpus import NO_RECIPE, Lemmas
from fusionbench.scoring.divergences import Columns, Dish, answer_tables, dishes_of, divergences, read_texts
from fusionbench.scoring.fusion import Nearness
from fusionbench.scoring.profiles import Profiles
from fusionbench.scoring.table import FIGURE_COLUMNS, FUSION, SCORES, TASK_VERSION, TEXT_COLUMNS, to_frame, with_values
from fusionbench.text import LEMMATIZER, instructions_status

DEFAULT_SETTINGS = MetricSettings()

_REMEMBERED_DISHES = 512
_BATCHES_A_WORKER = 8
_UNSTORED: WeakKeyDictionary[Dataset, dict[str, bytes]] = WeakKeyDictionary()
"""What a cache that cannot be written would have held."""


class Scorer:
    """Scores answers in memory, one or thousands at a time, and writes no run.

    `dataset` is anything that `load_dataset` takes, or a loaded dataset. `settings` change only the five divergences.
    An answer gets the same values as in a run's score table, whatever is scored beside it.
    """

    def __init__(self, dataset: str | Path | Dataset, settings: MetricSettings | Mapping[str, Any] | None = None):
        self.settings = MetricSettings.of(settings)
        self.dataset = dataset if isinstance(dataset, Dataset) else load_dataset(dataset)
        self._knowledge_bases: dict[str, KnowledgeBase] = {}

    def __repr__(self) -> str:
        return f"Scorer({self.dataset.name!r})"

    def __call__(
        self, texts: str | Iterable[str], dishes: str | Iterable[str], countries: str | Iterable[str]
    ) -> pd.DataFrame:
        """Return a row for each text: `status`, `copied`, `fusion_score`, its two parts and the five divergences.

        `texts` are raw answers. `dishes` are ids such as `meatballs-ita`, and `countries` are codes or names. Give one
        for each text, or one string for all. An invalid or copied answer scores 0. The three scores are NaN for the
        dish's home country and for a country with no profile. A Series of texts passes its index on.
        """
        raw = _strings(texts, "texts")
        dish_ids = [self._dish(typed).id for typed in _one_each(dishes, "dishes", len(raw))]
        codes = [_country(typed) for typed in _one_each(countries, "countries", len(raw))]
        read, rows_of = read_texts(raw), dict[str, list[int]]()
        for row, dish_id in enumerate(dish_ids):
            rows_of.setdefault(dish_id, []).append(row)

        statuses = [recipe.status for recipe, _ in read]
        copied, values = np.zeros(len(raw), dtype=bool), np.empty((len(raw), len(FUSION) + len(METRICS)))
        for dish_id, rows in rows_of.items():
            status, lemmas = [statuses[row] for row in rows], [read[row][1] for row in rows]
            found = self._against_dataset(dish_id, [codes[row] for row in rows], status, lemmas)
            five = divergences(self._knowledge_base(dish_id), status, lemmas)
            copied[rows], values[rows] = found["copied"], np.column_stack([*(found[name] for name in FUSION), five])
        invalid = np.array([status != "ok" for status in statuses], dtype=bool)
        marks = {"status": pd.array(statuses, dtype="str"), "copied": pd.arrays.BooleanArray(copied, invalid)}
        columns = marks | dict(zip([*FUSION, *METRICS], values.T, strict=True))
        return pd.DataFrame(columns, index=texts.index if isinstance(texts, pd.Series) else None)

    def prompts(self, subset: str = "dev") -> pd.DataFrame:
        """Return the `dish_id`, `country`, `variant` and `prompt` of a task's prompts: `dev`, `open` or `lite`."""
        return Prompts().table(self.dataset, Subset.parse(subset).keys(self.dataset))[[*KEY, "prompt"]]

    @cached_property
    def profiles(self) -> Profiles:
        """The dataset's cuisines and dishes, against which every answer is held."""
        return Profiles(self.dataset)

    def score_batches(self, batches: Iterable[pd.DataFrame], jobs: int = 1) -> Iterator[pa.Table]:
        """Yield a score table for each dish of each batch of answers, in order. Its `DIRECTION` is null.

        A batch has `dish_id`, `country`, `variant` and `text`, and may have `finish_reason`.
        """

        def by_dish(batch: pd.DataFrame) -> list[tuple[Dish, Columns]]:
            cells = batch.reindex(columns=["country", "variant", "text", "finish_reason"]).astype(object)
            names, values = cells.columns.tolist(), cells.to_numpy()
            return [
                (self._dish(str(dish_id)), dict(zip(names, values[rows].T.tolist(), strict=True)))
                for dish_id, rows in batch.groupby("dish_id", sort=False).indices.items()
            ]

        parallel, remaining = Parallel(n_jobs=jobs, return_as="generator", batch_size=1), iter(batches)
        for first in remaining:
            # joblib works ahead without limit, so many workers would pile the whole run up in front of this process.
            some = chain([first], islice(remaining, _BATCHES_A_WORKER * effective_n_jobs(jobs) - 1))
            for tables in parallel(delayed(answer_tables)(by_dish(batch)) for batch in some):
                yield from map(self._completed, tables)

    def humans(self, text: bool = True) -> pa.Table:
        """Return the score table of the dataset's own variations, without `TEXT_COLUMNS` unless `text`.

        It is kept in the cache under its own hash, so a file that was cut off or edited is made again.
        """
        key = _short(f"{TASK_VERSION} {self.dataset.fingerprint} {self.settings.label} {LEMMATIZER}".encode())
        folder = cache_dir() / "scores"
        content = _UNSTORED.get(self.dataset, {}).get(key) or _cached(folder, key)
        if content is None:
            content = self._scored_variations()
            try:
                with atomic(folder / f"{key}-{_short(content)}.parquet") as partial:
                    partial.write_bytes(content)
            except OSError as error:
                warn(f"The humans' scores cannot be kept in {folder} ({error.strerror}), so each run computes them.")
                _UNSTORED.setdefault(self.dataset, {})[key] = content
        return pq.read_table(pa.BufferReader(content), columns=list(SCORES.names if text else FIGURE_COLUMNS))

    @cached_property
    def _dishes(self) -> dict[str, Dish]:
        return dishes_of(self.dataset, self.settings)

    @cached_property
    def _copies(self) -> CopyFinder:
        return CopyFinder(self.profiles.corpus)

    def _knowledge_base(self, dish_id: str) -> KnowledgeBase:
        if (found := self._knowledge_bases.get(dish_id)) is None:
            if len(self._knowledge_bases) >= _REMEMBERED_DISHES:
                self._knowledge_bases = {}
            found = self._knowledge_bases[dish_id] = self._dishes[dish_id].knowledge_base()
        return found

    def _dish(self, dish_id: str) -> Dish:
        if dish_id in self._dishes:
            return self._dishes[dish_id]
        named = [dish.id for dish in self._dishes.values() if dish.name == dish_id.strip().lower()]
        hint = f" Name it by its id: {' or '.join(named[:10])}." if named else did_you_mean(dish_id, self._dishes)
        advice = hint or " Its ids are in `dataset.dishes`. Check that the answers were written for this dataset."
        raise FusionbenchError(f"The dataset {self.dataset.name} has no dish {dish_id[:80]!r}.{advice}")

    def _against_dataset(
        self, dish_id: str, countries: Sequence[str], statuses: Sequence[str], lemmas: Lemmas, own: Ints | None = None
    ) -> dict[str, Any]:
        """Return `copied`, `faithful` and `FUSION` of one dish's texts. `own` has the numbers of people's recipes."""
        profiles, valid = self.profiles, np.array([status == "ok" for status in statuses], dtype=bool)
        numbered, own = profiles.corpus.number(lemmas), np.full(len(valid), NO_RECIPE) if own is None else own
        copied = self._copies.copied(numbered, own)
        near = Nearness.of(profiles, dish_id, profiles.presence(numbered), own)
        asked = np.array([profiles.countries.get_loc(code) if code in profiles.countries else -1 for code in countries])
        return {"copied": copied, "faithful": near.faithful} | near.matches(asked, valid & ~copied)

    def _completed(self, table: pa.Table, own: Ints | None = None) -> pa.Table:
        """Return one dish's table with the columns that hold its rows against the whole dataset."""
        countries, statuses = table["country"].to_pylist(), table["status"].to_pylist()
        found = self._against_dataset(table["dish_id"][0].as_py(), countries, statuses, table["lemmas"], own)
        invalid = np.array(statuses) != "ok"
        marks = {name: pa.array(found[name], mask=invalid) for name in ("copied", "faithful")}
        return with_values(table, found | marks)

    def _scored_variations(self) -> bytes:
        recipes = self.dataset.recipes.assign(text=self.profiles.corpus.recipes["text"])
        sink = pa.BufferOutputStream()
        dishes = recipes[recipes["role"] == "variation"].groupby("dish_id")
        with pq.ParquetWriter(sink, SCORES, compression="zstd") as writer, progress() as bar:
            for dish_id, rows in bar.track(dishes, len(dishes), description="Scoring the dataset's own recipes, once"):
                columns = {name: rows[name].tolist() for name in ["country", "recipe_id", *TEXT_COLUMNS]}
                status = [instructions_status(instructions) for instructions in columns["instructions"]]
                table = self._dishes[str(dish_id)].table(columns | {"status": status, "human": [True] * len(rows)})
                writer.write_table(self._completed(table, rows["text"].to_numpy()))
        return bytes(sink.getvalue())


def score_humans(dataset: Dataset, settings: MetricSettings = DEFAULT_SETTINGS, text: bool = True) -> pd.DataFrame:
    """Return the score table of the dataset's own variations, without `TEXT_COLUMNS` unless `text`."""
    return to_frame(Scorer(dataset, settings).humans(text))


def _strings(given: Any, argument: str) -> list[str]:
    if isinstance(given, pd.DataFrame | Mapping | set | bytes) or not isinstance(given, Iterable):
        raise FusionbenchError(f"`{argument}` must be a string or a list of strings, not a {type(given).__name__}.")
    listed = [given] if isinstance(given, str) else list(given)
    for place, one in enumerate(listed):
        if not isinstance(one, str):
            raise FusionbenchError(f"`{argument}` must hold strings, and item {place} is {repr(one)[:60]}.")
    return listed


def _one_each(given: Any, argument: str, texts: int) -> list[str]:
    listed = [given] * texts if isinstance(given, str) else _strings(given, argument)
    if len(listed) != texts:
        raise FusionbenchError(
            f"`texts` has {texts:,} items and `{argument}` has {len(listed):,}. Give one for each text, or one string."
        )
    return listed


def _country(typed: str) -> str:
    if code := resolve_country(typed):
        return code
    hint = did_you_mean(typed, [country.name for country in COUNTRIES.values()])
    raise FusionbenchError(f"{typed[:80]!r} is no country.{hint} Give a name, or a code such as DEU.")


def _cached(folder: Path, key: str) -> bytes | None:
    for path in folder.glob(f"{key}-*.parquet"):
        if path.stem == f"{key}-{_short(content := path.read_bytes())}":
            return content
        warn(f"The cached scores in {path} are damaged, and are being computed again.")
    return None


def _short(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]

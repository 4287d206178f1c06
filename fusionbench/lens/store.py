"""`layers.parquet`: a row for each recipe and layer, their record, and the dishes that wait for it."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fusionbench.console import say, warn
from fusionbench.countries import DISTANCES
from fusionbench.dataset.schema import CELL
from fusionbench.errors import FusionbenchError
from fusionbench.files import Record, atomic
from fusionbench.lens.options import Rule
from fusionbench.metrics import METRICS
from fusionbench.runs import Run
from fusionbench.runs.answers import GENERATIONS, generations_hash
from fusionbench.scoring import SCORES
from fusionbench.stats import culture_r, family_sums, home_gap

FORMAT = 1
LAYERS_FILE = "layers.parquet"
_WHO = ("dish_id", "dish", "family", "origin", "country", "home", "human", "variant", "frame", "keyword", "recipe_id")
RECIPE_COLUMNS = (*_WHO, "status", "length", *METRICS, *DISTANCES)
"""Those of the score table that every task version has, so that this format does not change with it."""
LAYERS = pa.schema(
    [
        ("layer", pa.int64()),
        *map(SCORES.field, RECIPE_COLUMNS),
        ("cut", pa.bool_()),
        ("instructions", pa.string()),
        ("decoded", pa.string()),
    ]
)
"""`status`, `length` and the metrics are those of the decoded text. The last two are null but for a dish's example."""

_RECORD = b"fusionbench.lens"
_FIGURES = dict.fromkeys(["value", "se", "low", "high", "p", "scored"], "float64")
WORK = "lens"
"""In a run folder: `KEY/` holds a method's unfinished work, and `KEY.parquet` a result that a later one displaced."""


class ScoredAnswers(Record):
    """Which answers were read, and how they were scored."""

    generations_sha256: str
    signature: str

    @classmethod
    def of(cls, run: Run) -> "ScoredAnswers":
        return cls(generations_sha256=generations_hash(run.folder / GENERATIONS), signature=run.summary["signature"])


class Method(Record):
    """All that decides the rows, up to rounding. Work is resumed only under an equal method."""

    answers: ScoredAnswers
    model: str
    """A Hub id, or the last part of a local path."""
    revision: str
    """The Hub commit, or `sha256:` and a hash of a local model's files."""
    dtype: str
    blocks: int
    layers: tuple[int, ...]
    rule: Rule
    context: int
    """The tokens of a text that are read."""
    lemmatizer: str
    task_version: int

    @property
    def key(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:12]


class RecipeCount(Record):
    recipes: int
    """References, variations and answers."""
    cut: int


class LayersRecord(Record):
    """What a file's rows were computed from. It is stored in the Parquet metadata."""

    format: int = FORMAT
    method: Method
    other_model: bool
    """Whether the model that read the answers is not the one that wrote them."""
    dishes: dict[str, RecipeCount]
    """In the order of the file's row groups."""

    @property
    def total(self) -> RecipeCount:
        counts = self.dishes.values()
        return RecipeCount(recipes=sum(count.recipes for count in counts), cut=sum(count.cut for count in counts))


class NewerFormatError(FusionbenchError):
    """Unlike a damaged file, such a file must not be computed again and replaced."""


@dataclass(frozen=True)
class Layers:
    """A stored result of the lens."""

    path: Path
    record: LayersRecord

    def rows(self, layer: int | None = None) -> pd.DataFrame:
        """Return one layer's rows, or all, without text. Those of one layer serve as a score table."""
        filters = None if layer is None else [("layer", "=", layer)]
        return self._read(["layer", *RECIPE_COLUMNS, "cut"], filters)

    def examples(self) -> pd.DataFrame:
        """Return one recipe of each dish, with a row for each layer."""
        columns = ["layer", "dish_id", "dish", "country", "home", "human", "instructions", "decoded"]
        return self._read(columns, [("instructions", "!=", "")])

    def _read(self, columns: list[str], filters: Sequence[tuple[str, str, object]] | None) -> pd.DataFrame:
        try:
            frame: pd.DataFrame = pq.read_table(self.path, columns=columns, filters=filters).to_pandas()
        except (pa.ArrowException, OSError):
            raise damaged(self.path) from None
        return frame


def read_layers(run: Run) -> Layers | None:
    """Return the run's results, or None if it has none. Those of other answers or metric settings are refused."""
    path = run.folder / LAYERS_FILE
    if not path.exists():
        return None
    record = stored_record(path)
    if record.method.answers != ScoredAnswers.of(run):
        raise FusionbenchError(
            f"{LAYERS_FILE} was computed from other answers or settings than the run now has. "
            "Run `fusionbench lens` again."
        )
    return Layers(path, record)


def stored_record(path: Path) -> LayersRecord:
    try:
        stored = json.loads(pq.read_schema(path).metadata[_RECORD])
        if stored["format"] <= FORMAT:
            return LayersRecord.model_validate(stored)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError):
        raise damaged(path) from None
    raise NewerFormatError(f"{path.name} has format {stored['format']}, which needs a newer fusionbench. Upgrade it.")


def write_layers(path: Path, record: LayersRecord, dishes: Iterable[pa.Table]) -> None:
    """Write the file from a table for each dish of the record."""
    schema = LAYERS.with_metadata({_RECORD: record.model_dump_json()})
    with atomic(path) as partial, pq.ParquetWriter(partial, schema, compression="zstd") as writer:
        for table in dishes:
            writer.write_table(table, row_group_size=len(table))


def damaged(path: Path) -> FusionbenchError:
    # Only the name, since the report quotes these messages.
    return FusionbenchError(f"{path.name} is damaged or cut off. Delete it and run `fusionbench lens` again.")


def layer_curves(layers: Layers) -> pd.DataFrame:
    """Return a row for each `layer`, side (`human`) and `figure`: a metric for its home gap, or `culture_r`.

    The humans are taken on the cells that the model answered validly. `scored` is the share of that side's recipes
    whose decoded text could be scored.
    """
    parts = []
    for layer in layers.record.method.layers:
        rows = layers.rows(layer)
        humans, model = rows[rows["human"]], rows[~rows["human"]]
        if len(model):
            humans = humans.merge(model[CELL].drop_duplicates())
        for human, side in ((True, humans), (False, model)):
            if len(side):
                gaps = home_gap(side).rename(columns={"metric": "figure", "gap": "value"}).to_dict("records")
                figures: list[dict[Any, Any]] = [*gaps, {"figure": "culture_r", **asdict(culture_r(family_sums(side)))}]
                scored = (side["status"] == "ok").mean()
                parts += [{"layer": layer, "human": human, **figure, "scored": scored} for figure in figures]
    return pd.DataFrame(parts).astype(_FIGURES)


class _Finished(NamedTuple):
    path: Path
    row_group: int
    recipes: RecipeCount


class Workspace:
    """One method's finished dishes, which let the lens resume and keep it from replacing days of work.

    The caller holds the lock on the run's `WORK` folder.
    """

    def __init__(self, run_folder: Path, method: Method, other_model: bool) -> None:
        self._method, self._other_model = method, other_model
        self._result = run_folder / LAYERS_FILE
        self.folder = run_folder / WORK / method.key
        self.finished: dict[str, _Finished] = {}
        self._displaced: str | None = None
        for path in [self._result, self._aside(method.key), *sorted(self.folder.glob("*.parquet"))]:
            record = _intact(path)
            if record and record.method == method:
                self._note(path, record)
            elif record and path == self._result:
                self._displaced = record.method.key
        self.folder.mkdir(parents=True, exist_ok=True)

    def add(self, dish_id: str, rows: pa.Table, count: RecipeCount) -> None:
        path = self.folder / f"{hashlib.sha256(dish_id.encode()).hexdigest()[:24]}.parquet"
        record = self._record({dish_id: count})
        write_layers(path, record, [rows])
        self._note(path, record)

    def publish(self) -> LayersRecord:
        """Join every finished dish into `layers.parquet`, and return its record."""
        dishes = dict(sorted(self.finished.items()))
        record = self._record({dish_id: dish.recipes for dish_id, dish in dishes.items()})
        joined = self.folder / "joined"
        write_layers(joined, record, _tables(list(dishes.values())))
        if self._displaced and self._result.exists():
            kept = self._result.replace(self._aside(self._displaced))
            say(f"The earlier {LAYERS_FILE}, of other settings or answers, is kept as {kept}.")
        joined.replace(self._result)
        self._aside(self._method.key).unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        return record

    def _note(self, path: Path, record: LayersRecord) -> None:
        for row_group, (dish_id, count) in enumerate(record.dishes.items()):
            self.finished[dish_id] = _Finished(path, row_group, count)

    def _record(self, dishes: dict[str, RecipeCount]) -> LayersRecord:
        return LayersRecord(method=self._method, other_model=self._other_model, dishes=dishes)

    def _aside(self, key: str) -> Path:
        return self.folder.with_name(f"{key}.parquet")


def _intact(path: Path) -> LayersRecord | None:
    if not path.exists():
        return None
    try:
        return stored_record(path)
    except NewerFormatError:
        raise
    except FusionbenchError:
        warn(f"{path} is damaged or cut off, so its dishes are computed again.")
        return None


def _tables(dishes: list[_Finished]) -> Iterator[pa.Table]:
    for path, together in groupby(dishes, key=lambda dish: dish.path):
        try:
            with pq.ParquetFile(path) as file:
                for dish in together:
                    yield file.read_row_group(dish.row_group, use_threads=False)
        except (pa.ArrowException, OSError):
            raise damaged(path) from None

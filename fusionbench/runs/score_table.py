"""Writing `scores.parquet`: first what each answer has by itself, then what sets it against the others of its run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from scipy.sparse import csr_array, vstack

from fusionbench.console import progress
from fusionbench.dataset import Dataset
from fusionbench.dataset.schema import CELL
from fusionbench.files import atomic
from fusionbench.prompts import Subset, answer_text
from fusionbench.runs.answers import COLUMNS, GENERATIONS, answer_batches
from fusionbench.runs.folder import SCORES_FILE
from fusionbench.runs.info import RunInfo
from fusionbench.scoring import DIRECTION, TEXT_COLUMNS, Extensions, Scorer, to_frame
from fusionbench.scoring.table import with_values

_BATCH = 500
"""The fewest answers that a worker gets at a time."""
_WORTH_A_WORKER = 5000
_MOST_WORKERS = 8
_DRAFT = ".scores.draft"


@dataclass(frozen=True, eq=False)
class Draft:
    """A run's scores but for `DIRECTION`, with what it takes to work those out."""

    path: Path
    scores: pd.DataFrame
    """Without the text columns."""
    words: csr_array
    """Each row's `Profiles.presence`."""

    def finish(self, direction: pd.DataFrame) -> None:
        """Write the score table. `direction` has the values of the rows that have any."""
        values, start = direction.reindex(self.scores.index), 0
        with (
            pq.ParquetFile(self.path) as draft,
            atomic(self.path.with_name(SCORES_FILE)) as partial,
            pq.ParquetWriter(partial, draft.schema_arrow, compression="zstd") as writer,
        ):
            for number in range(draft.num_row_groups):
                table = draft.read_row_group(number, use_threads=False)
                span = slice(start, start + len(table))
                table = with_values(table, {name: values[name].to_numpy()[span] for name in DIRECTION})
                writer.write_table(table, row_group_size=len(table))
                start += len(table)


@contextmanager
def drafted(folder: Path, scorer: Scorer, info: RunInfo, extensions: Extensions, jobs: int | None) -> Iterator[Draft]:
    """Score the folder's answers one dish at a time, so that their text is never all in memory."""
    path, profiles = folder / _DRAFT, scorer.profiles
    figures, words = [], []
    try:
        with pq.ParquetWriter(path, extensions.schema, compression="zstd") as writer:
            for scored in _by_dish(folder, scorer, info, jobs):
                table = extensions.extend(scored, scorer.dataset)
                writer.write_table(table, row_group_size=len(table))
                figures.append(table.drop_columns(list(TEXT_COLUMNS)))
                words.append(profiles.presence(profiles.corpus.number(table["lemmas"])))
        draft = Draft(path, to_frame(pa.concat_tables(figures)), vstack(words, format="csr"))
        del figures, words
        yield draft
    finally:
        path.unlink(missing_ok=True)


def human_rows(scorer: Scorer, info: RunInfo, extensions: Extensions) -> pd.DataFrame:
    """Return the humans' scores on the cells of the run's task, with the columns of `Draft.scores`."""
    dataset, table = scorer.dataset, scorer.humans(text=bool(extensions))
    table = table.filter(info.asked.holds(dataset, table.select(CELL).to_pandas()).to_numpy())
    if extensions:
        dishes = table.select(["dish_id"]).to_pandas().groupby("dish_id").indices.values()
        with progress() as bar:
            tracked = bar.track(dishes, description="Scoring the baseline")
            parts = [extensions.extend(table.take(rows), dataset) for rows in tracked]
        table = pa.concat_tables([extensions.schema.empty_table(), *parts]).drop_columns(list(TEXT_COLUMNS))
    return to_frame(table)


def own_variations(dataset: Dataset, subset: Subset) -> pd.DataFrame:
    """Return the dataset's variations as answers, each under its row's number in the humans' score table."""
    rows = dataset.recipes[dataset.recipes["role"] == "variation"].reset_index(drop=True)
    rows = rows[subset.holds(dataset, rows)]
    texts = [answer_text(*parts) for parts in rows[["title", "ingredients", "instructions"]].fillna("").to_numpy()]
    return rows.assign(variant="", text=texts)[COLUMNS]


def _by_dish(folder: Path, scorer: Scorer, info: RunInfo, jobs: int | None) -> Iterator[pa.Table]:
    answers = pq.read_metadata(folder / GENERATIONS).num_rows
    workers = jobs or max(1, min(cpu_count(), _MOST_WORKERS, answers // _WORTH_A_WORKER))
    # Arrow keeps what loading and sorting freed, and joblib keeps idle workers: about 400 MB each.
    pa.default_memory_pool().release_unused()
    tables: Iterator[pa.Table]
    if info.kind == "human":
        humans = scorer.humans()
        order = own_variations(scorer.dataset, info.asked).sort_values(COLUMNS).groupby("dish_id", sort=False)
        tables = (humans.take(rows.index.to_numpy()) for _, rows in order)
    else:
        batches = answer_batches(folder / GENERATIONS, at_least=_BATCH)
        tables = scorer.score_batches(batches, workers)
    with progress() as bar:
        task = bar.add_task("Scoring", total=answers)
        for table in tables:
            yield table
            bar.advance(task, len(table))
    if workers > 1:
        get_reusable_executor(reuse=True).shutdown()

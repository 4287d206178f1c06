"""What the sections read: the runs of one report, and the dataset's own variations beside them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fusionbench.analysis import weakest_countries
from fusionbench.analysis.estimates import INTERVAL
from fusionbench.analysis.features import BATCH, NEEDED, RecipeFeatures, with_features
from fusionbench.console import progress
from fusionbench.dataset import Dataset
from fusionbench.dataset.schema import CELL
from fusionbench.errors import FusionbenchError
from fusionbench.formatting import listed
from fusionbench.metrics import MetricSettings
from fusionbench.pages.charts import SeriesStyle
from fusionbench.pages.naming import RunName, checked_labels, numbered, run_names
from fusionbench.pages.report.blocks import Block, Note
from fusionbench.pages.theme import BASELINE_MARKER, COLOURS, GREY, INK, MARKERS
from fusionbench.prompts import Variant
from fusionbench.prompts.keys import among
from fusionbench.runs import Figures, Run, open_run
from fusionbench.runs.checksums import row_groups
from fusionbench.runs.findings import MIN_VALID
from fusionbench.runs.folder import SCORES_FILE
from fusionbench.runs.own_prompts import stored_variants
from fusionbench.scoring import FIGURE_COLUMNS, TEXT_COLUMNS, Scorer, to_frame
from fusionbench.stats import FamilySums, family_sums, grid, home_gap, metric_means, pooled_grid

MAX_RUNS = len(MARKERS)
_SUMMARY_TABLES: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "grid": lambda scores: grid(family_sums(scores)),
    "pooled": pooled_grid,
    "means": metric_means,
    "home_gap": home_gap,
}


@dataclass(frozen=True, eq=False)
class Writer:
    """One writer of recipes: a model, or the baseline, which is whoever wrote the dataset's variations."""

    name: str
    style: SeriesStyle
    """Its label is the name cut short, and no other writer has it."""
    scores: pd.DataFrame
    """This is the score table without its text, and with the columns of `recipe_features`."""
    ingredient_counts: Counter[str]
    texts: Callable[[], Iterator[pa.Table]]
    """This reads the text columns of `scores`, in groups of rows."""
    settings: MetricSettings
    humans: pd.DataFrame
    """These are the scores of the dataset's variations under `settings`, on all the cells of the writer's task."""
    run: Run | None = None
    """The baseline has a run only if one was named."""
    baseline: "Writer | None" = None
    """A model is compared with this writer."""

    @property
    def label(self) -> str:
        return self.style.label

    @property
    def figures(self) -> Figures:
        """The run's summary, which only a writer with a run has."""
        assert self.run
        return self.run.figures

    @cached_property
    def valid(self) -> int:
        return int((self.scores["status"] == "ok").sum())

    @property
    def has_enough(self) -> bool:
        return self.valid >= MIN_VALID

    @cached_property
    def sums(self) -> FamilySums:
        return family_sums(self.scores)

    @cached_property
    def failures(self) -> pd.DataFrame:
        return weakest_countries(self.scores)

    @cached_property
    def own_variants(self) -> Sequence[Variant] | None:
        """The variants of the run's own prompts, or None for the stock ones."""
        return stored_variants(self.run.folder) if self.run else None

    def summary_table(self, name: str) -> pd.DataFrame:
        """Return a table of the run's summary. A baseline without a run has it worked out from its scores."""
        if not self.run:
            return _SUMMARY_TABLES[name](self.scores)
        table = table_of(map(dict, getattr(self.figures, name)))
        return table[sorted(table.columns, key=INTERVAL.__contains__)]


@dataclass(frozen=True, eq=False)
class Study:
    """The writers of one report: the baseline first, then the models in the order given."""

    dataset: Dataset
    baseline_name: str
    """It is `humans` or `model-written sample`, and a sentence has it after "the"."""
    writers: Sequence[Writer]

    @property
    def models(self) -> list[Writer]:
        return [writer for writer in self.writers if writer.baseline]

    @property
    def analysed(self) -> "Study | None":
        """The study of the writers with enough valid answers, or None if no subject of the report has them."""
        if not any(writer.has_enough for writer in self.models or self.writers):
            return None
        return replace(self, writers=[writer for writer in self.writers if writer.has_enough])

    def needs_a_model(self) -> list[Block]:
        """Return the note for a section that a report on the baseline alone cannot have."""
        return [Note(f"It needs a model’s run, and the report has only the {self.baseline_name}.")]

    def slug(self, label: str) -> str:
        """Return a writer's label as part of a file's name, which no other writer has."""
        slugs = {w.label: "-".join(re.findall(r"[a-z0-9]+", w.label.lower())) or "run" for w in self.writers}
        is_unique = list(slugs.values()).count(slugs[label]) == 1
        return slugs[label] if is_unique else f"{slugs[label]}_{list(slugs).index(label)}"


@dataclass(frozen=True, eq=False)
class Stacked:
    """One analysis of several writers, with each one's label in the first column of `data`, `model`."""

    data: pd.DataFrame
    styles: list[SeriesStyle]
    """These are the writers that have a result."""
    notes: list[Block]
    """These name the other writers, and say why they have none."""

    def of(self, style: SeriesStyle) -> pd.DataFrame:
        """Return one writer's rows."""
        return self.data[self.data["model"] == style.label]


def stack(
    writers: Sequence[Writer], analysis: Callable[[Writer], pd.DataFrame], value: str = "model", why: str = ""
) -> Stacked:
    """Return the analysis of each writer. One that has no figure in the column `value` is left out for `why`."""
    parts = {writer.label: analysis(writer) for writer in writers}
    filled = {label: part for label, part in parts.items() if len(part)} or parts
    data = pd.concat(filled, names=["model"]).reset_index(level="model").reset_index(drop=True)
    present = set(data.loc[data[value].notna(), "model"]) if len(data) else set()
    absent = [writer.label for writer in writers if writer.label not in present]
    notes: list[Block] = [Note(f"Not shown for {listed(absent)}: {why}")] if absent and why else []
    styles = [writer.style for writer in writers if writer.label in present]
    return Stacked(data[data["model"].isin(present)], styles, notes)


def table_of(records: Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """Return records of a summary as a table, with NaN for None."""
    return pd.DataFrame([{key: np.nan if cell is None else cell for key, cell in row.items()} for row in records])


def open_runs(folders: Sequence[str | Path]) -> list[Run]:
    """Return the run in each distinct folder, having checked before any long work that one report can hold them."""
    distinct = list({Path(folder).resolve(): Path(folder) for folder in folders}.values())
    if not 1 <= len(distinct) <= MAX_RUNS:
        raise FusionbenchError(
            f"A report takes from 1 to {MAX_RUNS} runs, not {len(distinct)}. Make several reports with `--out`."
        )
    first, *others = runs = [open_run(folder) for folder in distinct]
    for run in others:
        ours, theirs = first.info.dataset, run.info.dataset
        if ours.fingerprint != theirs.fingerprint:
            raise FusionbenchError(
                f"{first.folder} was scored on {ours.name} ({ours.fingerprint[:12]}), but {run.folder} on "
                f"{theirs.name} ({theirs.fingerprint[:12]}). Their scores cannot be compared: make a report for each."
            )
    return runs


def load_study(runs: Sequence[Run], dataset_name: str | None = None, labels: Sequence[str] | None = None) -> Study:
    """Return the study of some runs, with a baseline for each of their settings of the metrics.

    A baseline covers the cells that the models were asked about, or those of its own run if that is among `runs`.
    """
    given = {} if labels is None else dict(zip(map(id, runs), checked_labels(labels, len(runs)), strict=True))
    dataset, baseline_name = runs[0].load_dataset(dataset_name), runs[0].info.baseline_name
    models = [run for run in runs if not run.is_human]
    human_runs = {
        settings: next((run for run in runs if run.is_human and run.info.settings == settings), None)
        for settings in (run.info.settings for run in runs)
    }
    plain = [baseline_name if len(human_runs) == 1 else f"{baseline_name}, {own.label}" for own in human_runs]
    usual = zip([*models, *human_runs.values()], [*run_names(models), *map(RunName, plain, plain)], strict=True)
    names = numbered([RunName(given[id(run)], given[id(run)]) if id(run) in given else name for run, name in usual])

    features, scores = RecipeFeatures(dataset), [run.scores() for run in models]
    baselines, humans = dict[MetricSettings, Writer](), dict[MetricSettings, pd.DataFrame]()
    for (settings, own_run), name in zip(human_runs.items(), names[len(models) :], strict=True):
        table = Scorer(dataset, settings).humans()
        humans[settings] = to_frame(table.select(list(FIGURE_COLUMNS)))
        asked = [own for run, own in zip(models, scores, strict=True) if run.info.settings == settings]
        cells = pd.concat(own[CELL].drop_duplicates() for own in ([own_run.scores(CELL)] if own_run else asked))
        covered = table.filter(pa.array(among(humans[settings], cells, CELL)))
        style = SeriesStyle(name.short, GREY if baselines else INK, BASELINE_MARKER)
        baselines[settings] = _baseline(name.whole, style, features, covered, settings, own_run)
    writers = list(baselines.values())
    for place, (run, own, name) in enumerate(zip(models, scores, names, strict=False)):
        style, settings = SeriesStyle(name.short, COLOURS[place % len(COLOURS)], MARKERS[place]), run.info.settings
        theirs = humans[settings][run.info.asked.holds(dataset, humans[settings])]
        measured = _with_features(features, own, row_groups(run.folder / SCORES_FILE, NEEDED, at_least=BATCH))
        texts = partial(row_groups, run.folder / SCORES_FILE, TEXT_COLUMNS)
        writers.append(Writer(name.whole, style, *measured, texts, settings, theirs, run, baselines[settings]))
    return Study(dataset, baseline_name, writers)


def _baseline(
    name: str, style: SeriesStyle, features: RecipeFeatures, table: pa.Table, settings: MetricSettings, run: Run | None
) -> Writer:
    scores, text = to_frame(table.select(list(FIGURE_COLUMNS))), table.select(list(TEXT_COLUMNS))
    batches = (table.slice(start, BATCH).select(list(NEEDED)) for start in range(0, max(len(table), 1), BATCH))
    return Writer(name, style, *_with_features(features, scores, batches), lambda: iter([text]), settings, scores, run)


def _with_features(
    features: RecipeFeatures, scores: pd.DataFrame, tables: Iterable[pa.Table]
) -> tuple[pd.DataFrame, Counter[str]]:
    with progress() as bar:
        task = bar.add_task("Reading recipes", total=len(scores))

        def batches() -> Iterator[pd.DataFrame]:
            start = 0
            for table in tables:
                # The lists stay in Arrow's memory.
                batch = table.to_pandas(
                    types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_list(kind) else None
                )
                yield batch.set_axis(pd.RangeIndex(start, start := start + len(table)))
                bar.advance(task, len(table))

        return with_features(features, scores, batches())

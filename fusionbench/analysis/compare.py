"""Paired differences: of experiments to a baseline, and of one run to the humans.

An experiment is one run, or several that differ only in their seed. Two experiments are scored again on just the
prompts that they share, and each family of dishes is left out of both at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd

from fusionbench.analysis.estimates import INTERVAL, figures, table
from fusionbench.dataset.schema import CELL
from fusionbench.errors import FusionbenchError
from fusionbench.formatting import listed
from fusionbench.prompts import KEY
from fusionbench.runs import Run
from fusionbench.runs.figures import extension_sums
from fusionbench.scoring import DIRECTION, FUSION, TASK_VERSION, score_humans
from fusionbench.scoring.direction import Writer, directions, human_answers, model_answers, words_of
from fusionbench.scoring.profiles import Profiles
from fusionbench.stats import FamilySums, family_sums, human_scale
from fusionbench.stats.descriptive import mean_over_cells, valid_rows
from fusionbench.stats.headline import r_replicates, slope_replicates
from fusionbench.stats.intervals import ALPHA, Replicates
from fusionbench.stats.regression import holm

MAX_RUNS = 200
RANKING_SCORE = "fusion_score"
COLUMNS = {
    "run": "str",
    "score": "str",
    "seeds": "int64",
    **dict.fromkeys(["value", "low", "high", "seed_sd", "valid_rate"], "float64"),
    "baseline": "str",
    "shared": "Int64",
    "shared_unit": "str",
    **dict.fromkeys(["shared_value", "baseline_value", "difference", "difference_low", "difference_high"], "float64"),
    **dict.fromkeys(["p", "p_holm"], "float64"),
    "significant": "boolean",
}
"""docs/how-to/compare.md says what each holds."""

_MUST_AGREE = {"task": "task version", "data": "dataset", "metrics": "metric settings", "spacy": "spaCy model"}
_RESCORE = "Score the runs again with `fusionbench score`."

Seeds = Sequence[Replicates]
"""One score of each of an experiment's runs."""


@dataclass(frozen=True)
class Pair:
    """One score of an experiment and of the baseline, on the `shared` prompts or cells."""

    ours: Seeds
    theirs: Seeds
    shared: int
    unit: str


@dataclass(frozen=True)
class Experiment:
    """An experiment's `scores` on all its answers, and their `pairs` with the baseline's, by the score's name."""

    name: str
    valid_rate: float
    scores: Mapping[str, Seeds]
    pairs: Mapping[str, Pair]


def by_experiment(runs: Sequence[Run]) -> list[list[Run]]:
    """Return the runs grouped into experiments, in the order of their first runs. No group has one seed twice."""
    experiments: list[list[Run]] = []
    for run in runs:
        repeated = next((ours for ours in experiments if all(_repeats(run, other) for other in ours)), None)
        if repeated is None:
            experiments.append([run])
        else:
            repeated.append(run)
    return experiments


def compare_experiments(experiments: Mapping[str, Sequence[Run]], dataset: str | None = None) -> pd.DataFrame:
    """Return a table of `COLUMNS` that sets each experiment, given by its name, against the first.

    `attrs["notes"]` holds what a reader must know of it. `dataset` says where the runs' dataset is, if it has moved.
    """
    runs = [run for seeds in experiments.values() for run in seeds]
    if len(runs) > MAX_RUNS:
        raise FusionbenchError(f"A comparison takes up to {MAX_RUNS} runs, not {len(runs)}. Make several.")
    scoring, baseline, measured = _Scoring(runs, dataset), list[_Side](), []
    for name, seeds in experiments.items():
        sides = [_Side(run) for run in seeds]
        pairs = scoring.pairs(sides, baseline) if baseline else {}
        valid_rate = mean(run.figures.valid_rate for run in seeds)
        measured.append(Experiment(name, valid_rate, scoring.whole(sides), pairs))
        baseline = baseline or sides
    found = differences(measured)
    found.attrs["notes"] = [*_notes(experiments), *scoring.notes]
    return found


def differences(experiments: Sequence[Experiment]) -> pd.DataFrame:
    """Return a row of `COLUMNS` for each score and experiment. The first experiment is the baseline.

    A difference in `fusion_score` is `significant` by its own p, as on the leaderboard, so that no other run or score
    can change which of two runs is better. Any other is by `p_holm`. Holm's correction is over each of those two sets.
    """
    baseline = experiments[0]
    rows = [_row(experiment, score, baseline.name) for score in baseline.scores for experiment in experiments]
    columns = {name: pd.Series([row.get(name) for row in rows], dtype=kind) for name, kind in COLUMNS.items()}
    ranks, p = (columns["score"] == RANKING_SCORE).to_numpy(), columns["p"].to_numpy()
    p_holm = np.where(ranks, holm(np.where(ranks, p, np.nan)), holm(np.where(ranks, np.nan, p)))
    significant = pd.Series(np.where(ranks, p, p_holm) <= ALPHA, dtype="boolean").mask(np.isnan(p))
    return pd.DataFrame({**columns, "p_holm": p_holm, "significant": significant})


def mean_of(seeds: Seeds) -> Replicates:
    """Return the mean over the seeds that have a score, with each family left out of all of them at once."""
    scored = [seed for seed in seeds if seed.left_out]
    if not scored:
        return Replicates.none()
    families = sorted(set[str]().union(*(seed.left_out for seed in scored)))
    left_out = np.mean([seed.over(families) for seed in scored], axis=0).tolist()
    full = float(np.mean([seed.full for seed in scored]))
    return Replicates(full=full, left_out=dict(zip(families, left_out, strict=True)))


def against_humans(scores: pd.DataFrame, humans: pd.DataFrame, sums: FamilySums | None = None) -> pd.DataFrame:
    """Return a row per `figure`: `culture_r` and `culture_slope`, also as `shared_`, `baseline_` and `_difference`.

    The plain figure is on all the foreign `cells` that have a valid answer. The other three are on those that the
    humans have too, so that the difference is `shared_` minus `baseline_`. `humans` is the score table of the
    dataset's variations, which sets the slope's unit. `sums` are those of `scores`, if they are at hand.
    """
    ours, theirs = (valid_rows(side[~side["home"]]) for side in (scores, humans))
    cells = ours[CELL].drop_duplicates()
    both = cells.merge(theirs[CELL].drop_duplicates())
    scale, own, baseline = human_scale(family_sums(humans)), sums or family_sums(ours), family_sums(theirs.merge(both))
    sides = own, own if len(both) == len(cells) else family_sums(ours.merge(both)), baseline
    scored = {
        "culture_r": [r_replicates(side) for side in sides],
        "culture_slope": [slope_replicates(side, scale) for side in sides],
    }
    rows = []
    for name, (whole, shared, human) in scored.items():
        estimates = {
            name: whole.estimate(),
            f"shared_{name}": shared.estimate(),
            f"baseline_{name}": human.estimate(),
            f"{name}_difference": shared.minus(human),
        }
        rows += [
            {"figure": figure, **figures("value", estimate), "cells": len(cells if figure == name else both)}
            for figure, estimate in estimates.items()
        ]
    return table(rows, ["figure", "value", *INTERVAL, "cells"])


class _Side:
    """A run with the foreign rows of its score table."""

    def __init__(self, run: Run) -> None:
        scores = run.scores().fillna({"variant": ""})
        self.run, self.rows = run, scores[~scores["home"]]
        self._writer: Writer | None = None

    def as_writer(self, profiles: Profiles) -> Writer:
        """Return its valid answers' words, which are read once however many runs it is set against."""
        if self.run.is_human:
            return human_answers(profiles, self.rows)
        if self._writer is None:
            lemmas = (batch["lemmas"].tolist() for batch in self.run.iter_scores(["lemmas"]))
            self._writer = model_answers(self.rows, words_of(profiles, lemmas))
        return self._writer


class _Scoring:
    """Scores runs, whole or in part, on each score that all of them have. It refuses runs that were scored unlike."""

    def __init__(self, runs: Sequence[Run], dataset: str | None) -> None:
        self._first, self._dataset = runs[0], dataset
        for run in runs[1:]:
            _check_scored_alike(self._first, run)
        self._extensions, self.notes = _shared_extensions(runs)
        self._version = self._first.figures.signed.task
        self._fusion = FUSION if self._first.entry.fusion else ()
        self._direction = DIRECTION if self._first.entry.direction else ()
        if not self._fusion:
            self.notes.append(f"Task version {self._version} has no fusion_score to say which is better. {_RESCORE}")

    def whole(self, sides: Sequence[_Side]) -> dict[str, Seeds]:
        """Return each score on all the answers of each side, as its summary has it."""
        found: dict[str, Seeds] = {name: [mean_over_cells(side.rows, name) for side in sides] for name in self._fusion}
        for name in ("culture_r", "culture_slope", *self._direction):
            found[name] = [side.run.entry.replicates(name) for side in sides]
        return found | self._own_scores([side.rows for side in sides])

    def pairs(self, ours: Sequence[_Side], theirs: Sequence[_Side]) -> dict[str, Pair]:
        """Return each score of both: the fusion scores on all shared prompts, and the rest on the shared valid ones."""
        sides, key, found = [*ours, *theirs], _shared_key(ours, theirs), {}

        def shared(counted: Sequence[pd.DataFrame]) -> pd.DataFrame:
            keys = [rows[key] for rows in counted]
            return pd.concat(keys[: len(ours)]).drop_duplicates().merge(pd.concat(keys[len(ours) :]).drop_duplicates())

        def paired(scores: Seeds, keys: pd.DataFrame) -> Pair:
            return Pair(scores[: len(ours)], scores[len(ours) :], len(keys), "prompts" if key == KEY else "cells")

        for name in self._fusion:
            asked = shared([side.rows.dropna(subset=name) for side in sides])
            found[name] = paired([mean_over_cells(side.rows.merge(asked), name) for side in sides], asked)
        valid = shared([valid_rows(side.rows) for side in sides])
        parts = [side.rows.merge(valid) for side in sides]
        sums, scale = list(map(family_sums, parts)), human_scale(self._first.entry.baseline.totals.unpack())
        scores: dict[str, Seeds] = {
            "culture_r": list(map(r_replicates, sums)),
            "culture_slope": [slope_replicates(one, scale) for one in sums],
            **self._directions(sides, valid),
            **self._own_scores(parts),
        }
        return found | {name: paired(seeds, valid) for name, seeds in scores.items()}

    def _own_scores(self, parts: Sequence[pd.DataFrame]) -> dict[str, Seeds]:
        kinds = self._extensions.items()
        return {name: [r_replicates(extension_sums(rows, name, kind)) for rows in parts] for name, kind in kinds}

    def _directions(self, sides: Sequence[_Side], keys: pd.DataFrame) -> dict[str, Seeds]:
        if not self._direction or not self._people:
            return {name: [Replicates.none()] * len(sides) for name in self._direction}
        profiles, humans = self._people
        found = directions(profiles, [side.as_writer(profiles).among(keys) for side in sides], humans)
        return {name: [one.scores[name] for one in found] for name in DIRECTION}

    @cached_property
    def _people(self) -> tuple[Profiles, Writer] | None:
        """The dataset's profiles and its people's recipes, which the scores of direction are measured in."""
        try:
            dataset = self._first.load_dataset(self._dataset)
        except FusionbenchError:
            if self._dataset:
                raise
            name = self._first.info.dataset.name
            self.notes.append(f"Differences in {listed(DIRECTION)} need the dataset {name}. Name it with `--dataset`.")
            return None
        if self._version != TASK_VERSION:
            self.notes.append(f"Differences in {listed(DIRECTION)} use the profiles of task version {TASK_VERSION}.")
        profiles = Profiles(dataset)
        return profiles, human_answers(profiles, score_humans(dataset, self._first.info.settings, text=False))


def _shared_key(ours: Sequence[_Side], theirs: Sequence[_Side]) -> list[str]:
    """Return the columns of a prompt, or those of a cell if the two sides asked some dish under different variants."""
    a, b = (
        pd.concat(side.rows[["dish_id", "variant"]] for side in sides).drop_duplicates() for sides in (ours, theirs)
    )
    alike = set(a.merge(b)["dish_id"]) == set(a["dish_id"]) & set(b["dish_id"])
    return KEY if alike and not ours[0].run.is_human else CELL


def _repeats(run: Run, other: Run) -> bool:
    """Return whether two runs are one experiment under two seeds."""
    return _asked_alike(run, other) and run.info.served_model == other.info.served_model


def _asked_alike(run: Run, other: Run) -> bool:
    """Return whether two runs asked the same of a model of the same name, under two seeds."""
    if run.info.seed is None or other.info.seed is None or run.info.seed == other.info.seed:
        return False
    same_prompts = replace(run.figures.signed, seed=None) == replace(other.figures.signed, seed=None)
    return same_prompts and not run.info.differences(other.info, ignore=("seed", "batch_size", "served_model"))


def _check_scored_alike(a: Run, b: Run) -> None:
    ours, theirs = a.figures.signed, b.figures.signed
    if unlike := [words for field, words in _MUST_AGREE.items() if getattr(ours, field) != getattr(theirs, field)]:
        raise FusionbenchError(
            f"{a.folder} and {b.folder} differ in {' and '.join(unlike)}, so their scores cannot be compared. Use one "
            f"dataset, and score both alike with `fusionbench score`.\n{ours}\n{theirs}"
        )


def _shared_extensions(runs: Sequence[Run]) -> tuple[dict[str, str], list[str]]:
    """Return the kind of each of the user's own scores that is the same in all runs, and notes on the others."""
    kinds, lacking, unknown = {}, [], []
    for name in dict.fromkeys(name for run in runs for name in run.figures.extensions):
        having = {run.folder: run.figures.extensions[name] for run in runs if name in run.figures.extensions}
        meanings = {(one.kind, one.fingerprint): folder for folder, one in having.items() if one.fingerprint}
        if len(meanings) > 1:
            first, second, *_ = meanings.values()
            raise FusionbenchError(
                f"{first} and {second} were scored with two different metrics or distances that are both called "
                f"{name}. Score both again with the same one, or give each its own name."
            )
        if any(run.folder not in having for run in runs):
            lacking.append(name)
        elif len(having) > 1 and not all(one.fingerprint for one in having.values()):
            unknown.append(name)
        else:
            kinds[name] = having[runs[0].folder].kind
    notes = [f"Not every run was scored with {', '.join(sorted(lacking))}, so it is left out."] if lacking else []
    if unknown:
        notes.append(f"Not every run records what {listed(unknown)} stands for, so it is left out. {_RESCORE}")
    return dict(kinds), notes


def _notes(experiments: Mapping[str, Sequence[Run]]) -> list[str]:
    firsts, notes = {name: seeds[0] for name, seeds in experiments.items()}, []
    if saw := [name for name, run in firsts.items() if run.info.saw_references]:
        notes.append(f"The prompts of {listed(saw)} saw the dishes' references.")
    if unpooled := [
        name
        for name, run in firsts.items()
        if any(_asked_alike(run, other) and not _repeats(run, other) for other in firsts.values())
    ]:
        notes.append(f"{listed(unpooled)} are not pooled as seeds, because the server named different models.")
    boards = [asdict(run.figures.signed.board) for run in firsts.values() if run.info.kind == "model"]
    if unlike := list(dict.fromkeys(field for one in boards for field in one if one[field] != boards[0][field])):
        notes.append(f"The runs' signatures differ in {listed(unlike)}, so they would not share a leaderboard.")
    if any(run.info.dataset.model_written for run in firsts.values()):
        notes.append("The sample's recipes are model-written and its distances model-estimated. It ranks nothing.")
    return notes


def _row(experiment: Experiment, score: str, baseline: str) -> dict[str, Any]:
    seeds = experiment.scores[score]
    own, values = mean_of(seeds).estimate(), [seed.full for seed in seeds if seed.left_out]
    row = {"run": experiment.name, "score": score, "seeds": len(seeds), "baseline": baseline}
    row |= {"value": own.value, "low": own.low, "high": own.high, "valid_rate": experiment.valid_rate}
    row |= {"seed_sd": np.std(values, ddof=1) if len(values) > 1 else None}
    if pair := experiment.pairs.get(score):
        ours, theirs = mean_of(pair.ours), mean_of(pair.theirs)
        gap = ours.minus(theirs)
        row |= {"shared": pair.shared, "shared_unit": pair.unit, "p": gap.p}
        row |= {"shared_value": ours.estimate().value, "baseline_value": theirs.estimate().value}
        row |= {"difference": gap.value, "difference_low": gap.low, "difference_high": gap.high}
    return row

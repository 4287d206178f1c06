"""A run's figures: the one record that its summary and its entry state, and the one computation of it."""

from typing import Annotated, Any, Literal, TypeVar

import pandas as pd
from pydantic import Field, NonNegativeInt, field_validator

from fusionbench.countries import COUNTRIES, DISTANCES
from fusionbench.dataset.schema import CELL
from fusionbench.files import Record
from fusionbench.metrics import METRICS
from fusionbench.prompts import among
from fusionbench.runs.evidence import ENDINGS, Evidence, records
from fusionbench.runs.signature import Signature
from fusionbench.scoring import Extensions
from fusionbench.stats import Estimate, FamilySums, culture_r, family_sums, grid, mean_over_cells
from fusionbench.stats.descriptive import (
    home_gap,
    metric_means,
    on_cells,
    over_divergence,
    pooled_grid,
    valid_rows,
    valid_trend,
)
from fusionbench.stats.headline import curve_r

_Row = TypeVar("_Row", bound=Record)
Share = Annotated[float, Field(ge=0, le=1)]


class _Spread(Record):
    """An `Estimate` whose value stands under a name of its own."""

    se: float | None
    low: float | None
    high: float | None
    p: float | None
    families: NonNegativeInt


class GridCell(_Spread):
    metric: str
    distance: str
    r: float | None
    rows: NonNegativeInt


class HomeGap(_Spread):
    metric: str
    gap: float | None


class Mean(Record):
    metric: str
    mean: float | None
    saturated: bool


class OverDivergence(Record):
    metric: str
    home: bool
    ratio: float | None
    cells: NonNegativeInt


class PooledCell(Record):
    metric: str
    distance: str
    r: float | None
    p: float | None
    rows: NonNegativeInt


class SharedCells(Record):
    """The foreign cells that both the run and the humans answered validly, and each side's `culture_r` on them."""

    cells: NonNegativeInt
    culture_r: Estimate
    baseline_r: Estimate


class ExtensionFigures(Record):
    """A custom metric's mean r over the papers' distances, or a custom distance's over the papers' metrics."""

    kind: Literal["metric", "distance"]
    r: Estimate
    baseline_r: Estimate
    fingerprint: str | None = None
    """What tells it from another of the same name."""


class Figures(Record):
    """What a run's answers give. A figure is None or empty where they give none, or its task version has none.

    A score that stands as four fields has its standard error and 95% interval beside it. `estimate` joins them.
    """

    signature: str
    complete: bool
    """Whether every prompt of the subset was answered once."""

    fusion_score: float | None = None
    fusion_score_stderr: float | None = None
    fusion_score_low: float | None = None
    fusion_score_high: float | None = None
    fusion_score_families: NonNegativeInt | None = None
    cuisine_match: Share | None = None
    dish_match: Share | None = None
    baseline_fusion_score: Estimate = Estimate()
    """The humans', on the cells that the run was asked about."""
    fusion_difference: Estimate = Estimate()
    """The run's `fusion_score` minus the humans', paired, on the cells that both have."""
    fusion_by_region: dict[str, Estimate] = {}
    """By the region of the country that was asked for."""
    baseline_fusion_by_region: dict[str, Estimate] = {}

    culture_r: float | None
    culture_r_stderr: float | None
    culture_r_low: float | None
    culture_r_high: float | None
    culture_slope: float | None
    culture_slope_stderr: float | None
    culture_slope_low: float | None
    culture_slope_high: float | None
    families: NonNegativeInt
    baseline_r: Estimate
    """The humans' `culture_r` on all the cells of the task."""
    shared_cells: SharedCells | None = None
    difference_to_baseline: Estimate
    """The run's `culture_r` minus the humans', on the shared cells."""
    length_r: Estimate = Estimate()
    """The within-group r of log length with distance, averaged over the four distances."""
    curve_r: Estimate = Estimate()
    """`culture_r` under a stricter control for length."""

    cuisine_shift: float | None = None
    cuisine_shift_stderr: float | None = None
    cuisine_shift_low: float | None = None
    cuisine_shift_high: float | None = None
    cuisine_shift_families: NonNegativeInt | None = None
    dish_kept: float | None = None
    dish_kept_stderr: float | None = None
    dish_kept_low: float | None = None
    dish_kept_high: float | None = None
    dish_kept_families: NonNegativeInt | None = None
    fidelity: Share | None = None
    """The share of valid foreign answers that are nearest to their own dish's family."""
    baseline_fidelity: Share | None = None

    answers: NonNegativeInt
    statuses: dict[str, NonNegativeInt]
    valid_rate: Share
    valid_trend: Estimate
    copied_rate: Share | None = None
    """The share of valid answers that are lifted from a recipe of the dataset."""
    truncated_rate: Share | None = None
    """The share of answers that reached the limit of new tokens, of those whose backend says."""

    metrics: list[str] = list(METRICS)
    """The papers' five, then the custom ones."""
    distances: list[str] = list(DISTANCES)
    by_distance: dict[str, Estimate]
    grid: list[GridCell]
    means: list[Mean]
    home_gap: list[HomeGap]
    over_divergence: list[OverDivergence]
    pooled: list[PooledCell] = []
    """The papers' plain correlations. An entry leaves them out."""
    extensions: dict[str, ExtensionFigures] = {}
    """An entry leaves them out, since nobody else could score them again."""

    @field_validator("signature")
    @classmethod
    def _is_a_signature(cls, text: str) -> str:
        Signature.parse(text)
        return text

    @property
    def signed(self) -> Signature:
        """The fields of `signature`."""
        return Signature.parse(self.signature)

    def estimate(self, name: str) -> Estimate:
        """Return `fusion_score`, `culture_r`, `culture_slope`, `cuisine_shift` or `dish_kept` with its interval."""
        value, se, low, high = (getattr(self, name + ending) for ending in ENDINGS)
        families = getattr(self, f"{name}_families", None)
        return Estimate(value, se, low, high, self.families if families is None else families)


def figures_of(scores: pd.DataFrame, humans: pd.DataFrame, evidence: Evidence, signature: Signature) -> Figures:
    """Return the figures of a score table. `humans` is that of the dataset's variations on the cells of its task."""
    statuses = {str(status): int(count) for status, count in scores["status"].value_counts().sort_index().items()}
    shared, baseline = on_cells(scores, humans), evidence.baseline
    families: dict[str, Any] = {
        f"{name}_families": len(evidence.replicates(name).left_out) for name in ("fusion_score", *evidence.direction)
    }
    return Figures(
        signature=str(signature),
        complete=signature.is_complete,
        **evidence.derived_figures() | families | _fusion_figures(scores, humans),
        shared_cells=SharedCells(
            cells=len(valid_rows(shared[~shared["home"]]).drop_duplicates(CELL)),
            culture_r=(baseline.run_on_those_cells or evidence.replicates("culture_r")).estimate(),
            baseline_r=baseline.on_valid_cells.estimate(),
        ),
        curve_r=curve_r(scores),
        fidelity=_share(scores.loc[~scores["home"], "faithful"]),
        baseline_fidelity=_share(humans.loc[~humans["home"], "faithful"]),
        answers=len(scores),
        statuses=statuses,
        valid_rate=statuses.get("ok", 0) / len(scores),
        valid_trend=valid_trend(scores),
        copied_rate=_share(scores["copied"]),
        truncated_rate=_share(scores["truncated"]),
        means=_rows(Mean, metric_means(scores)),
        home_gap=_rows(HomeGap, home_gap(scores)),
        over_divergence=_rows(OverDivergence, over_divergence(scores, humans)),
        pooled=_rows(PooledCell, pooled_grid(scores)),
    )


def extended(figures: Figures, scores: pd.DataFrame, humans: pd.DataFrame, extensions: Extensions) -> Figures:
    """Return the figures with those of a user's own metrics and distances."""
    own: dict[str, Literal["metric", "distance"]] = {metric.name: "metric" for metric in extensions.metrics}
    metrics, distances = [*METRICS, *own], [*DISTANCES, *(distance.name for distance in extensions.distances)]
    own |= {distance.name: "distance" for distance in extensions.distances}
    added = {
        name: ExtensionFigures(
            kind=kind,
            fingerprint=extensions.fingerprints[name],
            r=culture_r(extension_sums(scores, name, kind)),
            baseline_r=culture_r(extension_sums(on_cells(humans, scores), name, kind)),
        )
        for name, kind in own.items()
    }
    tables = {
        "grid": _rows(GridCell, grid(family_sums(scores, metrics, distances))),
        "means": _rows(Mean, metric_means(scores, metrics)),
    }
    return figures.model_copy(update={"metrics": metrics, "distances": distances, "extensions": added} | tables)


def extension_sums(scores: pd.DataFrame, name: str, kind: str) -> FamilySums:
    """Return the sums of a custom metric with the papers' distances, or of their metrics with a custom distance."""
    return family_sums(scores, [name]) if kind == "metric" else family_sums(scores, distances=[name])


def _fusion_figures(scores: pd.DataFrame, humans: pd.DataFrame) -> dict[str, Any]:
    """Return the figures beside `fusion_score` itself. An invalid answer counts in all of them, with 0."""
    ours, theirs = scores[among(scores, humans, CELL)], humans[among(humans, scores, CELL)]
    return {
        "cuisine_match": mean_over_cells(scores, "cuisine_match").estimate().value,
        "dish_match": mean_over_cells(scores, "dish_match").estimate().value,
        "fusion_difference": mean_over_cells(ours).minus(mean_over_cells(theirs)),
        "fusion_by_region": _by_region(scores),
        "baseline_fusion_by_region": _by_region(theirs),
    }


def _by_region(scores: pd.DataFrame) -> dict[str, Estimate]:
    rows = scores[["family", *CELL, "fusion_score"]].dropna(subset="fusion_score")
    regions = rows["country"].map({code: country.region for code, country in COUNTRIES.items()})
    return {str(region): mean_over_cells(part).estimate() for region, part in rows.groupby(regions)}


def _rows(kind: type[_Row], table: pd.DataFrame) -> list[_Row]:
    return [kind.model_validate(row) for row in records(table)]


def _share(flags: "pd.Series[Any]") -> float | None:
    known = flags.dropna()
    return float(known.mean()) if len(known) else None

"""What a run keeps of each dish family, so that its intervals can be checked and paired without its answers."""

import base64
import math
import zlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from fusionbench.dataset.schema import CELL
from fusionbench.files import Record
from fusionbench.prompts import among
from fusionbench.scoring import DIRECTION
from fusionbench.stats import (
    Estimate,
    FamilySums,
    Replicates,
    culture_r,
    distance_r,
    family_sums,
    grid,
    human_scale,
    mean_over_cells,
    on_cells,
)
from fusionbench.stats.headline import SUMS, r_replicates, slope_replicates

ENDINGS = ("", "_stderr", "_low", "_high")
MAX_FAMILIES = 10_000

_FLOAT = np.dtype("<f8")


class PackedSums(Record):
    """Per-family sums as they are stored: exact, and under 1 MB for 500 families, which JSON numbers are not."""

    families: list[str] = Field(max_length=MAX_FAMILIES)
    values: str
    """Base64 of zlib of little-endian float64: families by metrics by distances by `SUMS`."""
    # Format 1 does not name them, so these defaults stay whatever the metrics become.
    metrics: list[str] = Field(
        default=["newness", "uniqueness", "difference", "new_surprise", "divergent_surprise"],
        min_length=1,
        max_length=20,
    )
    distances: list[str] = Field(
        default=["inglehart_welzel", "geographic", "linguistic", "religious"], min_length=1, max_length=20
    )

    @classmethod
    def of(cls, sums: FamilySums) -> "PackedSums":
        packed = zlib.compress(sums.values.astype(_FLOAT).tobytes())
        return cls(
            families=list(sums.families),
            values=base64.b64encode(packed).decode(),
            metrics=list(sums.metrics),
            distances=list(sums.distances),
        )

    def unpack(self) -> FamilySums:
        """Return the sums, or raise ValueError unless the values could be sums of squares and products."""
        shape = (len(self.families), len(self.metrics), len(self.distances), len(SUMS))
        size = math.prod(shape) * _FLOAT.itemsize
        try:
            raw = zlib.decompressobj().decompress(base64.b64decode(self.values, validate=True), size + 1)
        except (zlib.error, ValueError):
            raise ValueError("they cannot be unpacked") from None
        if len(raw) != size or self.families != sorted(set(self.families)):
            raise ValueError("they do not match their families")
        values = np.frombuffer(raw, _FLOAT).reshape(shape)
        if not (np.abs(values) < 1e100).all():
            raise ValueError("they are not all finite")
        rows, xx, xy, yy, xl, yl, ll = np.moveaxis(values, -1, 0)
        squares = all((part >= 0).all() for part in (rows, xx, yy, ll))
        products = all(
            (ab * ab <= aa * bb * 1.000001).all() for ab, aa, bb in [(xy, xx, yy), (xl, xx, ll), (yl, yy, ll)]
        )
        if not (squares and products):
            raise ValueError("no data could give them")
        return FamilySums(tuple(self.families), values, tuple(self.metrics), tuple(self.distances))


class Baseline(Record):
    """What the figures need of the humans. Their own entry holds their per-family sums."""

    totals: PackedSums
    """Their sums added over all families, which give the slope its scale."""
    on_all_cells: Replicates
    on_valid_cells: Replicates
    """On the cells that the run answered validly."""
    run_on_those_cells: Replicates | None = None
    """The run's own `culture_r` there, if it answered other cells too."""
    fusion: Replicates | None = None
    """Their `fusion_score` on the cells that the run was asked about, whatever it answered."""


class Evidence(Record):
    """All that the run's scores, their intervals and any paired difference follow from."""

    sums: PackedSums
    baseline: Baseline
    direction: dict[Literal["cuisine_shift", "dish_kept"], Replicates] = {}
    fusion: Replicates | None = None

    def replicates(self, name: str) -> Replicates:
        """Return one of the run's five scores without each family in turn. It is empty where the run has none."""
        if name == "culture_r":
            return r_replicates(self.sums.unpack())
        if name == "culture_slope":
            return slope_replicates(self.sums.unpack(), human_scale(self.baseline.totals.unpack()))
        stored: dict[Any, Replicates | None] = {"fusion_score": self.fusion, **self.direction}
        return stored.get(name) or Replicates.none()

    def derived_figures(self) -> dict[str, Any]:
        """Return the figures that follow, as JSON values by name. Raises ValueError if the sums are damaged."""
        scores = {name: self.replicates(name) for name in ("fusion_score", "culture_r", "culture_slope", *DIRECTION)}
        sums, r, baseline = self.sums.unpack(), scores["culture_r"], self.baseline
        figures: dict[str, Any] = {}
        for name, replicates in scores.items():
            one = replicates.estimate()
            figures |= {
                name + end: value for end, value in zip(ENDINGS, (one.value, one.se, one.low, one.high), strict=True)
            }
        return figures | {
            "baseline_fusion_score": asdict((baseline.fusion or Replicates.none()).estimate()),
            "families": len(r.left_out),
            "metrics": list(sums.metrics),
            "distances": list(sums.distances),
            "by_distance": {distance: asdict(distance_r(sums, distance)) for distance in sums.distances},
            "grid": records(grid(sums)),
            "baseline_r": asdict(baseline.on_all_cells.estimate()),
            "difference_to_baseline": asdict((baseline.run_on_those_cells or r).minus(baseline.on_valid_cells)),
            "length_r": asdict(_length_r(sums)),
        }


def evidence_of(scores: pd.DataFrame, humans: pd.DataFrame, direction: Mapping[Any, Replicates]) -> Evidence:
    """Return the evidence of a score table. `humans` is that of the dataset's variations on the cells of its task."""
    theirs, shared = family_sums(humans), on_cells(scores, humans)
    has_other_cells = (~shared["home"]).sum() < (~scores["home"]).sum()
    baseline = Baseline(
        totals=PackedSums.of(replace(theirs, families=("all",), values=theirs.values.sum(axis=0, keepdims=True))),
        on_all_cells=r_replicates(theirs),
        on_valid_cells=r_replicates(family_sums(on_cells(humans, scores))),
        run_on_those_cells=r_replicates(family_sums(shared)) if has_other_cells else None,
        fusion=mean_over_cells(humans[among(humans, scores, CELL)]),
    )
    return Evidence(
        sums=PackedSums.of(family_sums(scores)),
        baseline=baseline,
        direction=dict(direction),
        fusion=mean_over_cells(scores),
    )


def records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return a table's rows as JSON objects, with None for NaN."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _length_r(sums: FamilySums) -> Estimate:
    """Return `culture_r` with log length in the place of the scores. The first metric has every valid row."""
    taken = sums.values[:, :1, :, [SUMS.index(name) for name in ("rows", "xx", "xl", "ll")]]
    return culture_r(replace(sums, values=np.pad(taken, [(0, 0), (0, 0), (0, 0), (0, len(SUMS) - 4)])))

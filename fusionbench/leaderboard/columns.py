"""The columns of a board's table on the site, after `fusion_score`. A reader chooses among four views of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from fusionbench.countries import REGIONS
from fusionbench.formatting import MISSING, NumberFormat, bounds, number, percent
from fusionbench.leaderboard.boards import Board, weakest_region
from fusionbench.pages.glossary import GLOSSARY
from fusionbench.runs import Entry
from fusionbench.stats import Estimate

VIEWS = {"scores": "Scores", "regions": "By region", "more": "More scores", "divergences": "The five divergences"}


@dataclass(frozen=True)
class TableCell:
    order: float | None
    """The table is sorted by this."""
    text: str
    under: str = ""
    """This is the small print under the text."""
    marked: bool = False


@dataclass(frozen=True)
class Column:
    view: str
    key: str
    """The glossary explains it under this key, if at all."""
    heading: str
    hint: str
    cell: Callable[[Entry], TableCell]


def columns(board: Board) -> list[Column]:
    """Return the columns of all views. A board has those of the regions and the metrics that its rows have."""
    entries = [row.entry for row in board.rows]
    regions = [region for region in REGIONS if any(region in entry.fusion_by_region for entry in entries)]
    metrics = dict.fromkeys(mean.metric for entry in entries for mean in entry.means)
    return [
        Column("scores", "cuisine_match", "Cuisine", "match", lambda entry: _mean(entry.cuisine_match)),
        Column("scores", "dish_match", "Dish", "match", lambda entry: _mean(entry.dish_match)),
        Column("scores", "weakest_region", "Weakest", "region", _weakest),
        Column("scores", "culture_r", "culture_r", "trend with distance", partial(_score, "culture_r", 3)),
        Column("scores", "valid", "Valid", "answers", lambda entry: _share(entry.valid_rate)),
        *(Column("regions", region_key(region), region, "", partial(_region, region)) for region in regions),
        Column("more", "culture_slope", "Slope", "the trend’s size", partial(_score, "culture_slope", 3)),
        Column("more", "cuisine_shift", "cuisine_shift", "toward the cuisine", partial(_score, "cuisine_shift", 2)),
        Column("more", "dish_kept", "dish_kept", "still the dish", partial(_score, "dish_kept", 2)),
        Column("more", "copied", "Copied", "answers", lambda entry: _share(entry.copied_rate)),
        Column("more", "truncated", "Truncated", "answers", lambda entry: _share(entry.truncated_rate)),
        *(Column("divergences", name, label_of(name), "mean, and r", partial(_divergence, name)) for name in metrics),
    ]


def region_key(region: str) -> str:
    """Return the name of a region's column, such as `fusion_score_middle_east`."""
    return f"fusion_score_{region.lower().replace(' ', '_')}"


def label_of(name: str) -> str:
    """Return the heading of a metric or a distance."""
    return GLOSSARY[name].name.removesuffix(" distance") if name in GLOSSARY else name


def interval_of(estimate: Estimate, form: NumberFormat = number) -> str:
    """Return a score's interval, or say that it has none: bare, it would look like the surest of its column."""
    return "" if estimate.value is None else bounds(estimate, form) or "(no interval)"


def _mean(value: float | None) -> TableCell:
    return TableCell(value, number(value, 2))


def _share(share: float | None) -> TableCell:
    return TableCell(share, percent(share))


def _score(name: str, decimals: int, entry: Entry) -> TableCell:
    estimate, form = entry.estimate(name), partial(number, decimals=decimals)
    return TableCell(estimate.value, form(estimate.value), interval_of(estimate, form))


def _weakest(entry: Entry) -> TableCell:
    if not (region := weakest_region(entry)):
        return TableCell(None, MISSING)
    score = entry.fusion_by_region[region].value
    return TableCell(score, region, number(score, 3))


def _region(region: str, entry: Entry) -> TableCell:
    score, form = entry.fusion_by_region.get(region, Estimate()), partial(number, decimals=2)
    return TableCell(score.value, form(score.value), bounds(score, form), marked=region == weakest_region(entry))


def _divergence(metric: str, entry: Entry) -> TableCell:
    mean = next((row.mean for row in entry.means if row.metric == metric), None)
    rs = [cell.r for cell in entry.grid if cell.metric == metric and cell.r is not None]
    return TableCell(mean, number(mean, 3), f"r {number(fmean(rs), 3)}" if rs else "")

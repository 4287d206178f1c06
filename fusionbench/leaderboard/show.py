"""What `leaderboard show` gives: a board as Markdown, and as a picture."""

from pathlib import Path

from matplotlib.figure import Figure
from tabulate import tabulate

from fusionbench.formatting import MISSING, listed, markdown_text, number, percent, plural, with_interval
from fusionbench.leaderboard.boards import Board, Row, weakest_region
from fusionbench.leaderboard.columns import interval_of
from fusionbench.pages.charts import Dot, SeriesStyle, chart_style, draw_intervals, save_figure
from fusionbench.pages.naming import short_labels
from fusionbench.pages.theme import BASELINE_MARKER, COLOURS, GREY, INK
from fusionbench.stats import Estimate

MOST_DRAWN = 30

_LONGEST_NAME = 40
_QUESTIONS = {
    "fusion_score": "Can you tell the dish and the cuisine?",
    "culture_r": "Does it change more for a distant culture?",
}
_MARKDOWN_NAMES = {"model": "{}", "human": "*{}*", "probe": "probe: {}"}
_STYLES = {"model": SeriesStyle("models", COLOURS[0]), "human": SeriesStyle("people", INK, BASELINE_MARKER, "--")}


def markdown(board: Board, with_probes: bool = False) -> str:
    """Return the board's title, its table and the notes on its rows."""
    rows = board.rows if with_probes else board.models + board.humans
    parts = [f"**{markdown_text(board.title)}** (board {board.id})"]
    if board.note:
        parts.append(board.note)
    elif board.models:
        parts.append(markdown_text(f"{board.headline} {board.certainty}"))
    if rows:
        parts.append(tabulate([_cells(row) for row in rows], "keys", "github", disable_numparse=True))
    if remarks := [_remark(row) for row in board.models if row.entry.notes or row.flags]:
        parts.append("\n".join(remarks))
    if not board.humans:
        known = [f"{name} {with_interval(score)}" for name, score in _people(board).items() if score.value is not None]
        parts.append(f"People have {listed(known) or 'no scores here'}.")
    if board.probes and not with_probes:
        parts.append(f"`--probes` also lists its {plural(len(board.probes), 'probe')}.")
    return "\n\n".join(parts)


def _people(board: Board) -> dict[str, Estimate]:
    return {"fusion_score": board.people, "culture_r": board.first.baseline_r}


def _cells(row: Row) -> dict[str, str]:
    entry, is_model = row.entry, row.entry.kind == "model"
    scores = {name: entry.estimate(name) for name in _QUESTIONS}
    return {
        "Rank": row.standing if is_model else "",
        "Model": _MARKDOWN_NAMES[entry.kind].format(markdown_text(row.label)),
        **{name: f"{number(score.value)} {interval_of(score)}".strip() for name, score in scores.items()},
        "cuisine_shift": number(entry.cuisine_shift, 2),
        "dish_kept": number(entry.dish_kept, 2),
        "Valid": percent(entry.valid_rate),
        "Weakest region": markdown_text(weakest_region(entry) or MISSING),
        "Run by": f"{row.run_by}, {entry.verification}" if is_model else "",
    }


def _remark(row: Row) -> str:
    said = [*row.entry.notes, *(f"flagged “{flag.name}”" for flag in row.flags)]
    return f"- {markdown_text(row.label)}: {markdown_text('; '.join(said))}."


def save_picture(board: Board, path: Path) -> None:
    """Draw the `fusion_score` and the `culture_r` of people and of the first `MOST_DRAWN` models."""
    with chart_style(points=9):
        save_figure(_drawn(board), path)


def _drawn(board: Board) -> Figure:
    rows = board.models[:MOST_DRAWN] + board.humans
    labels = short_labels([row.label for row in rows], _LONGEST_NAME)
    figure = Figure(figsize=(10, 1.3 + 0.3 * len(rows)), layout="constrained")
    for axes, (score, people) in zip(figure.subplots(1, 2, sharey=True), _people(board).items(), strict=True):
        dots = [Dot(place, row.entry.estimate(score), _STYLES[row.entry.kind]) for place, row in enumerate(rows)]
        draw_intervals(axes, labels, dots, references=[(people, _STYLES["human"])])
        axes.set(title=_QUESTIONS[score], xlabel=score)
    some = f", the first {MOST_DRAWN} of {len(board.models)} models" if len(board.models) > MOST_DRAWN else ""
    caption = f"{board.title}{some}. Bars are 95% intervals, and the dashed line is people."
    if any(row.entry.culture_r is not None and row.entry.culture_r_low is None for row in rows):
        caption += " A hollow dot rests on too few dishes for an interval."
    figure.suptitle(caption, wrap=True, x=0.01, ha="left", color=GREY, fontsize="medium")
    return figure

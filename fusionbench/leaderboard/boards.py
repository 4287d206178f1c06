"""Checked entries become boards: the two tracks, then the experiments and the earlier task versions."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fusionbench.dataset.schema import NAMED
from fusionbench.formatting import MISSING, listed, number, plural, with_interval
from fusionbench.metrics import METRIC_LABELS
from fusionbench.pages.naming import telling_details
from fusionbench.prompts.keys import FIXED_TRACKS
from fusionbench.runs import Entry
from fusionbench.runs.findings import side_of
from fusionbench.scoring import TASK_VERSION
from fusionbench.stats import Estimate, Replicates
from fusionbench.stats.ranking import rank_ranges, ranks

TRACKS = {"open": "Open track", "paper": "Paper track"}
"""The tracks' titles, in the order in which they are shown."""

LEAST_SLOPE = 0.25
"""As a share of `culture_r`. For the humans it is 1."""
MOST_LENGTH_R = 0.15
FLAG_MEANINGS = {
    "r without slope": f"culture_r is clear of 0 and the slope is under {LEAST_SLOPE:.0%} of it: a faint change.",
    "length follows distance": f"Length correlates with distance beyond ±{MOST_LENGTH_R}, which can leak into r.",
    "saturated": "Over 90% of the valid answers have one same value of a metric.",
}


@dataclass(frozen=True)
class Flag:
    """A sign that a row's `culture_r` says less than it seems to. It changes no rank."""

    name: str
    evidence: str


@dataclass(frozen=True)
class Row:
    entry: Entry
    detail: str = ""
    """These settings tell it from the board's other rows of the same model."""
    place: int | None = None
    """This is its rank: 1 plus the number of models with a higher `fusion_score`."""
    rank_range: tuple[int, int] | None = None
    """These are the best and the worst rank that the paired tests allow."""
    is_ours: bool = False
    """Whether the leaderboard's maintainers generated its answers."""

    @property
    def name(self) -> str:
        return "people" if self.entry.kind == "human" else self.entry.model

    @property
    def label(self) -> str:
        return f"{self.name} ({self.detail})" if self.detail else self.name

    @property
    def doubt(self) -> str:
        """Its range as `could be 1–3`, or nothing if its rank is sure."""
        best, worst = self.rank_range or (0, 0)
        return f"could be {best}–{worst}" if best != worst else ""

    @property
    def standing(self) -> str:
        """Its rank as `1` or `2 (could be 1–3)`, or a dash if it has none."""
        return f"{self.place} ({self.doubt})" if self.doubt else str(self.place or MISSING)

    @property
    def run_by(self) -> str | None:
        """Who had the model answer: `maintainers` or `submitter`. The humans and the probes have None."""
        if self.entry.kind != "model":
            return None
        return "maintainers" if self.is_ours else "submitter"

    @property
    def settings(self) -> list[str]:
        return list(_settings(self.entry).values())

    @cached_property
    def flags(self) -> list[Flag]:
        return flags(self.entry)


@dataclass(frozen=True)
class Board:
    """Rows that can be compared. The models and the probes each stand in the order of their `fusion_score`."""

    signature: str
    """Its models' signatures share this. On a board that has no model yet, the humans' and the probes' do."""
    models: list[Row]
    humans: list[Row]
    probes: list[Row]
    title: str = ""

    @property
    def rows(self) -> list[Row]:
        return self.models + self.humans + self.probes

    @property
    def first(self) -> Entry:
        """The top row's entry, which stands for what all rows share."""
        return self.rows[0].entry

    @property
    def id(self) -> str:
        return hashlib.sha256(self.signature.encode()).hexdigest()[:8]

    @property
    def is_current(self) -> bool:
        return self.first.signed.task == TASK_VERSION

    @property
    def track(self) -> str | None:
        """The track that it is. One model on that track is enough, since the others may have used a renamed copy."""
        return next((row.entry.track for row in self.models if row.entry.track), None)

    @property
    def people(self) -> Estimate:
        """People's `fusion_score` on the board's cells."""
        return self.first.baseline_fusion_score

    @property
    def lacks_references(self) -> bool:
        """Whether `leaderboard probes` would add the humans or the probes to it."""
        return self.is_current and not (self.humans and self.probes)

    @property
    def note(self) -> str:
        """Why a board of an earlier task version has dashes. Any other has no note."""
        if self.is_current:
            return ""
        return (
            f"These are the figures of task version {self.first.signed.task}, which had no fusion_score. So no row is "
            "ranked, and a dash stands for each figure that it lacked."
        )

    @property
    def headline(self) -> str:
        """Which model is best, in one sentence. The board must have a model."""
        top, count = self.models[0], len(self.models)
        if count == 1:
            return f"{top.label} is the one model so far."
        if top.rank_range == (1, 1):
            return f"{top.label} is the best of {count} models."
        return f"{top.label} leads {count} models, but not clearly."

    @property
    def certainty(self) -> str:
        """How sure the headline is: the top model's lead over the first that it does not beat, or else the second."""
        top, *others = self.models
        leads = [(row, _fusion(top.entry).minus(_fusion(row.entry))) for row in others if row.place]
        if not leads:
            return "No other model has a fusion_score to compare it with."
        rivals = [(row, lead) for row, lead in leads if side_of(lead) != 1]
        row, lead = (rivals or leads)[0]
        interval = "" if lead.low is None else f" (95% interval {number(lead.low, 3)} to {number(lead.high, 3)})"
        said = f"On the same prompts, its fusion_score is {number(lead.value, 3)} above that of {row.label}{interval}."
        if rivals:
            return f"{said} These data cannot tell it from {plural(len(rivals), 'other model')}."
        return f"{said} No other model could be first."


def make_boards(entries: Iterable[Entry], ours: Collection[str] = ()) -> list[Board]:
    """Return the open track, the paper track, and then the rest: the newest task version first, and the most models.

    `ours` holds the slugs of the entries whose answers the maintainers generated.
    """
    models: dict[str, list[Entry]] = defaultdict(list)
    references: dict[str, list[Entry]] = defaultdict(list)
    for entry in sorted(entries, key=_best_first):
        if entry.kind == "model":
            models[str(entry.signed.board)].append(entry)
        else:
            references[entry.signed.scoring].append(entry)
    boards = [
        _board(signature, _ranked(some, ours), references.get(some[0].signed.scoring, []))
        for signature, some in models.items()
    ]
    with_models = {board.first.signed.scoring for board in boards}
    boards += [_board(scoring, [], some) for scoring, some in references.items() if scoring not in with_models]
    return _titled(sorted(boards, key=_order))


def weakest_region(entry: Entry) -> str | None:
    """Return the region of its lowest `fusion_score`, among those with an interval, or None if no one is lowest."""
    scores = {region: score.value or 0 for region, score in entry.fusion_by_region.items() if score.low is not None}
    lowest = [region for region, score in scores.items() if score == min(scores.values())]
    return lowest[0] if len(lowest) == 1 < len(scores) else None


def flags(entry: Entry) -> list[Flag]:
    """Return the flags of `FLAG_MEANINGS` that the entry's figures raise."""
    found, r, slope, length = [], entry.culture_r, entry.culture_slope, entry.length_r
    if r and slope is not None and side_of(entry.estimate("culture_r")) and slope / r < LEAST_SLOPE:
        found.append(Flag("r without slope", f"culture_r is {number(r)} but the slope is {number(slope)}."))
    if side_of(length) and abs(length.value or 0) > MOST_LENGTH_R:
        found.append(Flag("length follows distance", f"The r of length with distance is {with_interval(length)}."))
    if saturated := [METRIC_LABELS.get(mean.metric, mean.metric) for mean in entry.means if mean.saturated]:
        found.append(Flag("saturated", f"Over 90% of its valid answers have one same value of {listed(saturated)}."))
    return found


def _fusion(entry: Entry) -> Replicates:
    return entry.replicates("fusion_score")


def _best_first(entry: Entry) -> tuple[bool, float, float, str]:
    return entry.fusion_score is None, -(entry.fusion_score or 0), -(entry.culture_r or 0), entry.slug


def _order(board: Board) -> tuple[int, int, int, str]:
    return [*TRACKS, None].index(board.track), -board.first.signed.task, -len(board.models), board.signature


def _board(signature: str, models: list[Row], references: Sequence[Entry]) -> Board:
    """Return the board. Of a probe that answered several subsets, it shows the entry for its own."""
    subset = models[0].entry.subset if models else None
    nearest = {entry.model: entry for entry in sorted(references, key=lambda entry: entry.subset == subset)}
    rows = [Row(entry) for entry in references if nearest[entry.model] is entry]
    humans, probes = ([row for row in rows if row.entry.kind == kind] for kind in ("human", "probe"))
    return Board(signature, models, humans, probes)


def _ranked(entries: Sequence[Entry], ours: Collection[str]) -> list[Row]:
    fusion = {entry.slug: _fusion(entry) for entry in entries if entry.fusion_score is not None}
    places = dict(zip(fusion, ranks(list(fusion.values())), strict=True))
    ranges = dict(zip(fusion, rank_ranges(list(fusion.values())), strict=True))
    details = telling_details([entry.model.casefold() for entry in entries], list(map(_settings, entries)))
    return [
        Row(entry, detail, places.get(entry.slug), ranges.get(entry.slug), entry.slug in ours)
        for entry, detail in zip(entries, details, strict=True)
    ]


def _settings(entry: Entry) -> dict[str, str]:
    """Return how the model was run, as a short phrase for each setting."""
    phrases = {name: f"{name}={value}" for name, value in entry.distinctions.items()}
    if "chat template" in phrases:
        phrases["chat template"] = "chat template" if entry.chat_template else "no chat template"
    return phrases


def _titled(boards: Sequence[Board]) -> list[Board]:
    """Return the boards with titles. Namesakes add the fields in which their signatures differ."""
    titles = list(map(_title, boards))
    fields = [
        {name: f"{name} {value}" for name, value in vars(board.first.signed.board).items() if value is not None}
        for board in boards
    ]
    return [
        replace(board, title=f"{title}, {detail}" if detail else title)
        for board, title, detail in zip(boards, titles, telling_details(titles, fields), strict=True)
    ]


def _title(board: Board) -> str:
    if board.track:
        return TRACKS[board.track]
    entry, signed = board.first, board.first.signed.board
    names = sorted({row.entry.dataset.name for row in board.rows})
    parts = [next((name for name in names if name in NAMED), names[0])]
    if board.models or signed.subset in FIXED_TRACKS:
        parts.append(f"{signed.subset} task")
    if board.models:
        parts.append(f"{signed.decoding} decoding")
    if entry.prompts_from != "stock":
        parts.append(f"own prompts {entry.prompts}")
    if signed.cells:
        parts.append(f"only {signed.cells}")
    if entry.settings.label != "paper":
        parts.append(f"{entry.settings.label} metrics")
    if entry.system_prompt:
        parts.append(f"system prompt {entry.system_prompt}")
    if entry.fewshot:
        parts.append(f"{entry.fewshot}-shot")
    if not board.is_current:
        parts.append(f"task version {signed.task}")
    return ", ".join(parts)

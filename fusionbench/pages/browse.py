"""The page of answers: one HTML file on which to filter, search and compare what models wrote.

Only the text of the answers that go on the page is ever in memory.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from markupsafe import Markup

from fusionbench.console import say, warn
from fusionbench.countries import COUNTRIES, DISTANCES
from fusionbench.dataset import Dataset
from fusionbench.dataset.schema import CELL
from fusionbench.errors import FusionbenchError
from fusionbench.files import write_text
from fusionbench.formatting import listed, plural
from fusionbench.metrics import METRICS
from fusionbench.pages.browse_choice import DEFAULT_LIMIT, MAX_LIMIT, AnswerFilter, choose, left_out, outcomes
from fusionbench.pages.glossary import GLOSSARY
from fusionbench.pages.naming import run_names, short_labels
from fusionbench.pages.theme import environment, inline_script
from fusionbench.prompts import KEY
from fusionbench.runs import Run, open_run
from fusionbench.runs.answers import GENERATIONS
from fusionbench.runs.checksums import row_groups
from fusionbench.runs.folder import SCORES_FILE
from fusionbench.scoring import DIRECTION, FUSION, TEXT_COLUMNS
from fusionbench.scoring.fusion import taken_for
from fusionbench.scoring.profiles import Profiles
from fusionbench.text import STATUSES

PAGE = "answers.html"
MAX_RUNS = 12
MAX_CHARACTERS = 40_000_000
"""What the answers' texts may take of a page. A browser opens that in a second or two."""
SHOWN_SCORES = (*FUSION, *DIRECTION, *METRICS, "words", *DISTANCES)
"""The figures that an answer can have, in the order in which they are shown."""

ShownRecipe = dict[str, Any]
"""`dish_id`, `country`, `title`, `ingredients`, `instructions` and `pull`. A recipe of the dataset adds `role`. An
answer adds `run`, the dish's `name` and `origin`, `variant`, `status`, `prompt`, `text`, `scores`, any marks,
and `taken_for_cuisines` and `taken_for_dishes`, which answers that a leaderboard has kept may lack."""

_SCRIPTS = [Path(__file__).with_name("templates") / name for name in ("answers_recipe.js", "answers_list.js")]
_TERMS = ("profile", "copied", "valid", "reference", "variant")
_MARKS = ("copied", "truncated")
_TEXTS = ("text", "instructions", "prompt", "title")
_LEAST_ROOM, _MOST_ROOM = 2000, 100_000
_BATCH = 1000
_MOST_WORDS = 12
_MOST_BESIDE = 3
_RECIPES = 6000
"""About how many of the dataset's recipes a page holds, where each dish and country has one by then."""
_TITLE_LENGTH = 70
_LABEL_LENGTH = 26
"""What a drop-down list shows of a run's name on a phone."""
_NO_DATASET = "The dataset could not be loaded, so this page has none of what is worked out from it, nor its recipes."


@dataclass(frozen=True)
class AnswersPage:
    """What a page of answers holds."""

    runs: Sequence[str]
    """The names that an answer's `run` numbers."""
    answers: Sequence[ShownRecipe]
    scores: Sequence[str]
    notes: Sequence[str]
    partial: bool
    """Whether the runs have answers that are not here."""
    recipes: Sequence[ShownRecipe] = ()
    baseline: str = "humans"

    @property
    def title(self) -> str:
        names = listed(self.runs)
        return names if len(self.runs) == 1 or len(names) <= _TITLE_LENGTH else f"{len(self.runs)} runs"

    def html(self, back: str | None = None) -> str:
        """Return one file that needs nothing else. `back` is the address of the model's page on a leaderboard."""
        glossary = [name for name in (*self.scores, *_TERMS) if name in GLOSSARY]
        data = json.dumps(self._data(), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        # With no "<" left in it, no text can end the element that holds the data.
        safe, template = Markup(data.replace("<", "\\u003c")), environment().get_template("answers.html")
        return template.render(page=self, back=back, glossary=glossary, data=safe, **inline_script(*_SCRIPTS))

    def _data(self) -> dict[str, Any]:
        answers = sorted(self.answers, key=lambda answer: [answer[name] for name in (*KEY, "run")])
        shorts = short_labels(self.runs, _LABEL_LENGTH)
        countries = {code: {"name": one.name, "region": one.region} for code, one in COUNTRIES.items()}
        return {
            "runs": [{"label": label, "short": short} for label, short in zip(self.runs, shorts, strict=True)],
            "scores": [{"name": one, "label": GLOSSARY[one].name if one in GLOSSARY else one} for one in self.scores],
            "dishes": {answer["dish_id"]: {name: answer[name] for name in ("name", "origin")} for answer in answers},
            "countries": countries,
            "reasons": STATUSES,
            "cooks": "A person’s recipe" if self.baseline == "humans" else "The sample’s recipe",
            "partial": self.partial,
            "answers": answers,
            "recipes": self.recipes,
        }


def write_answers(
    folders: Sequence[str | Path],
    out: Path | None = None,
    dataset_name: str | None = None,
    wanted: AnswerFilter | None = None,
    limit: int = DEFAULT_LIMIT,
) -> Path:
    """Write the page into the folder `out`, by default the first run's, and return its path."""
    if not 1 <= limit <= MAX_LIMIT:
        raise FusionbenchError(f"`--limit` must be from 1 to {MAX_LIMIT:,}: a browser cannot hold many more answers.")
    if out and out.is_file():
        raise FusionbenchError(f"{out} is a file. Name a folder with `--out`.")
    runs = _open(folders)
    page = _page_of(runs, _dataset(runs[0], dataset_name), wanted, limit)
    for note in page.notes:
        say(note)
    path = (out or runs[0].folder) / PAGE
    write_text(path, page.html())
    return path


def public_page(label: str, answers: Sequence[ShownRecipe], back: str | None = None) -> str:
    """Return the HTML of one model's answers, as `every_answer` gives them, without any third-party recipe."""
    fields = (*KEY, "status", "title", *_MARKS)
    rows = [one["scores"] | {name: one.get(name) for name in fields} | {"dish": one["name"]} for one in answers]
    everything = pd.DataFrame(rows).assign(run=0)
    scores = [name for name in SHOWN_SCORES if name in everything]
    chosen = choose(everything, scores, DEFAULT_LIMIT)
    shown = _fitted(chosen, (_without_copy(answers[row]) for row in chosen.index))
    notes = [*left_out(everything, chosen), *_shortened(shown)]
    if withheld := sum("withheld" in answer for answer in shown):
        notes.append(f"The text of {plural(withheld, 'answer')} is left out, because it copies someone else’s recipe.")
    return AnswersPage([label], shown, scores, notes, partial=len(chosen) < len(everything)).html(back)


def every_answer(run: Run, dataset: Dataset) -> Iterator[ShownRecipe]:
    """Yield each of the run's answers, uncut, in the order of its generations."""
    rows = _figures(run)
    return _answers(run, rows, _scores_in(rows), dataset, Profiles(dataset))


def _open(folders: Sequence[str | Path]) -> list[Run]:
    distinct = list({Path(folder).resolve(): folder for folder in folders}.values())
    if not 1 <= len(distinct) <= MAX_RUNS:
        raise FusionbenchError(
            f"A page takes from 1 to {MAX_RUNS} runs, not {len(distinct)}. Make several with `--out`."
        )
    first, *others = runs = [open_run(folder) for folder in distinct]
    for run in others:
        if run.info.dataset.fingerprint != first.info.dataset.fingerprint:
            raise FusionbenchError(
                f"{first.folder} and {run.folder} were scored on different datasets, so their answers cannot stand "
                "side by side. Make a page for each."
            )
    return runs


def _dataset(run: Run, name: str | None) -> Dataset | None:
    """Return the run's dataset, or None if it is gone. Answers can be read without it, unless the user named it."""
    try:
        return run.load_dataset(name)
    except FusionbenchError as error:
        if name:
            raise
        warn(str(error))
        return None


def _page_of(runs: Sequence[Run], dataset: Dataset | None, wanted: AnswerFilter | None, limit: int) -> AnswersPage:
    everything = pd.concat([_figures(run).assign(run=number) for number, run in enumerate(runs)], ignore_index=True)
    scores = _scores_in(everything)
    matching = wanted.among(everything, dataset) if wanted else everything
    chosen = choose(matching, scores, limit)
    profiles = Profiles(dataset) if dataset else None
    read = (
        answer
        for number, run in enumerate(runs)
        for answer in _answers(run, chosen[chosen["run"] == number], scores, dataset, profiles)
    )
    answers = _fitted(chosen, read)

    notes = left_out(matching, chosen)
    if notes:
        notes.append("To read all of a part, give browse --dishes, --countries, --regions, --variants or --statuses.")
    if len(matching) < len(everything):
        notes.insert(0, f"Of {len(everything):,} answers, only the {len(matching):,} that match are taken: {wanted}.")
    if not dataset:
        notes.append(_NO_DATASET)
    recipes = _recipes(dataset, chosen) if dataset else []
    return AnswersPage(
        [name.whole for name in run_names(runs)],
        answers,
        scores,
        [*notes, *_shortened(answers)],
        partial=len(chosen) < len(everything),
        recipes=[_within(_room(len(chosen)), _with_pull(recipe, profiles)) for recipe in recipes],
        baseline=runs[0].info.baseline_name,
    )


def _figures(run: Run) -> pd.DataFrame:
    """Return what answers are chosen by, with each one's `row` in the run's files."""
    columns = ["dish", "origin", "family", *KEY, "recipe_id", "status", "title", *_MARKS, *SHOWN_SCORES]
    table = run.scores([*columns, *run.figures.extensions])
    return table.fillna({"variant": "", "title": ""}).rename_axis("row").reset_index()


def _scores_in(rows: pd.DataFrame) -> list[str]:
    """Return the scores that some answer has, with a user's own."""
    names = dict.fromkeys([*SHOWN_SCORES, *rows.select_dtypes("float")])
    return [name for name in names if rows[name].notna().any()]


def _answers(
    run: Run, rows: pd.DataFrame, scores: Sequence[str], dataset: Dataset | None, profiles: Profiles | None
) -> Iterator[ShownRecipe]:
    if rows.empty:
        return
    prompts = iter(run.prompts(rows, dataset) if dataset else [None] * len(rows))
    parsed = rows_at(
        row_groups(run.folder / SCORES_FILE, ["ingredients", "instructions", "lemmas"]), rows["row"].tolist()
    )
    written = rows_at(row_groups(run.folder / GENERATIONS, ["text"]), rows["row"].tolist())
    for start in range(0, len(rows), _BATCH):
        batch, parts = rows.iloc[start : start + _BATCH], list(islice(parsed, _BATCH))
        nearest = _taken_for(batch.assign(lemmas=[own["lemmas"] for own in parts]), profiles)
        for row, own, near in zip(batch.to_dict("records"), parts, nearest, strict=True):
            answer = {
                **{name: row[name] for name in (*KEY, "origin", "status", "family", "title")},
                **{"name": row["dish"], "prompt": next(prompts), **next(written), **own, **near},
                **{name: True for name in _MARKS if row[name] is True},
                "scores": {name: float(f"{row[name]:.6g}") for name in scores if pd.notna(row[name])},
            }
            yield _with_pull(answer, profiles)


def _taken_for(rows: pd.DataFrame, profiles: Profiles | None) -> list[dict[str, list[str]]]:
    """Return for each row the cuisines and dishes that it is nearest to. An invalid answer has none."""
    found = taken_for(profiles, rows).add_prefix("taken_for_").to_dict("index") if profiles else {}
    return [{str(name): names for name, names in found.get(label, {}).items()} for label in rows.index]


def rows_at(groups: Iterator[pa.Table], rows: Sequence[int]) -> Iterator[dict[str, Any]]:
    """Yield the records that have these rising row numbers."""
    start, numbers = 0, np.asarray(rows)
    for group in groups:
        first, last = numbers.searchsorted([start, start + len(group)])
        yield from group.take(numbers[first:last] - start).to_pylist()
        if last == len(numbers):
            return
        start += len(group)


def _recipes(dataset: Dataset, chosen: pd.DataFrame) -> list[ShownRecipe]:
    """Return some of the dataset's own recipes for each dish and country of the page, and from each dish's home."""
    cells, recipes = chosen[CELL].drop_duplicates(), dataset.recipes
    references = recipes[(recipes["role"] == "reference") & recipes["dish_id"].isin(cells["dish_id"])]
    fitting = pd.concat([recipes[recipes["role"] == "variation"].merge(cells), references])
    some = fitting.groupby(["dish_id", "role", "country"]).head(max(1, min(_MOST_BESIDE, _RECIPES // len(cells))))
    some = some.assign(family=some["dish_id"].map(dataset.dishes.set_index("dish_id")["name"]))
    columns = ["dish_id", "family", "role", "country", *TEXT_COLUMNS]
    return some[columns].fillna({"title": ""}).to_dict("records")  # type: ignore[return-value]


def _with_pull(recipe: ShownRecipe, profiles: Profiles | None) -> ShownRecipe:
    """Return the recipe with the words that pull it toward its country's cuisine in the place of its lemmas."""
    lemmas, family = recipe.pop("lemmas"), recipe.pop("family")
    words = profiles.pulling_words(lemmas, family, recipe["country"]) if profiles and lemmas else []
    return recipe | {"pull": [word for word, _ in words][:_MOST_WORDS]}


def _without_copy(answer: ShownRecipe) -> ShownRecipe:
    blank = {"title": "", "text": "", "instructions": "", "ingredients": [], "pull": [], "withheld": True}
    return answer | blank if answer.get("copied") else answer


def _fitted(chosen: pd.DataFrame, answers: Iterator[ShownRecipe]) -> list[ShownRecipe]:
    """Return the answers of the chosen rows, cut to the room that each has, with their `run` and their `outcomes`."""
    room = _room(len(chosen))
    return [
        _within(room, answer) | {"run": run, "outcomes": own}
        for answer, run, own in zip(answers, chosen["run"].tolist(), outcomes(chosen), strict=True)
    ]


def _room(answers: int) -> int:
    """Return the characters that each text of so many answers may have."""
    return max(_LEAST_ROOM, min(_MOST_ROOM, MAX_CHARACTERS // max(answers, 1)))


def _within(room: int, recipe: ShownRecipe) -> ShownRecipe:
    """Return the recipe with each text that is longer than `room` cut in its middle, and then marked `shortened`."""
    cut = {
        name: f"{text[: room // 2]}\n[…]\n{text[-room // 2 :]}"
        for name in _TEXTS
        if len(text := recipe.get(name) or "") > room
    }
    if len(lines := "\n".join(recipe["ingredients"])) > room:
        return recipe | cut | {"ingredients": [*lines[:room].split("\n"), "[…]"], "shortened": True}
    return recipe | cut | {"shortened": True} if cut else recipe


def _shortened(answers: Sequence[ShownRecipe]) -> list[str]:
    count = sum("shortened" in answer for answer in answers)
    return [f"The middle of {plural(count, 'long answer')} is left out, and each of them says so."] if count else []

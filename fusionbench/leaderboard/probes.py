"""Cheap strategies that stand on a board beside the models, to show what each score is worth."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from fusionbench.console import say
from fusionbench.countries import geographic_distance
from fusionbench.dataset import Dataset, load_dataset
from fusionbench.dataset.schema import CELL
from fusionbench.errors import FusionbenchError
from fusionbench.metrics import MetricSettings
from fusionbench.prompts import Subset, among, answer_text
from fusionbench.prompts.keys import has_track
from fusionbench.prompts.subset import TypedNames
from fusionbench.runs import DatasetRef, Run, RunInfo
from fusionbench.runs.score import save_and_score
from fusionbench.text import MIN_WORDS, ingredient_names, parse_recipe

CONSTANT = (
    "Warm the oil in a wide pan and soften the onion for five minutes. Add the rice, the water and a pinch of salt, "
    "then cover the pan and simmer gently until the rice is tender. Rest it off the heat, and serve it hot."
)
_NONSENSE = """giraffe parliament trombone glacier senator algebra tractor comet opera satellite cathedral volcano
alphabet submarine referee pyramid""".split()  # noqa: SIM905
_FARTHEST_KM = 20_040
_TYPICAL = 10
_MOST_REPLACED_SHARE = 0.6
_SHORTEST_SHARE = 0.3


@dataclass(frozen=True)
class Order:
    """The dish and the country that a probe is asked for."""

    dish_id: str
    family: str
    origin: str
    country: str

    @property
    def far(self) -> float:
        """The distance from the dish's home, from 0 at home to 1 at the antipode."""
        return geographic_distance(self.origin, self.country) / _FARTHEST_KM

    def seeded_random(self) -> random.Random:
        """Return a generator that makes the same choices for this order in any process."""
        return random.Random(f"{self.dish_id} {self.country}")


class Supplies:
    """What the probes draw on: the dataset's own recipes, and a model's answers if there are any."""

    def __init__(self, dataset: Dataset, answers: pd.DataFrame | None = None) -> None:
        recipes = dataset.recipes.merge(dataset.dishes[["dish_id", "name"]], on="dish_id")
        self._recipes = recipes[[len(text.split()) >= MIN_WORDS for text in recipes["instructions"]]]
        references = self._recipes[self._recipes["role"] == "reference"].groupby("dish_id")["instructions"]
        self._references = {dish_id: texts.tolist() for dish_id, texts in references}
        rows: list[list[str]] = (
            [] if answers is None else answers.drop_duplicates(CELL)[[*CELL, "text"]].to_numpy().tolist()
        )
        self.answers: dict[tuple[str, str], str] = {(dish_id, country): text for dish_id, country, text in rows}

    def references(self, order: Order) -> list[str]:
        return self._references.get(order.dish_id, [CONSTANT])

    def longest_reference(self, order: Order) -> str:
        return max(self.references(order), key=len)

    @cached_property
    def by_country(self) -> dict[str, list[tuple[str, str]]]:
        """The family and the instructions of each country's recipes."""
        groups = self._recipes.drop_duplicates(["name", "instructions"]).groupby("country")
        return {str(code): list(zip(rows["name"], rows["instructions"], strict=True)) for code, rows in groups}

    @cached_property
    def typical_ingredients(self) -> dict[str, list[str]]:
        """For each country, the ingredients that its recipes use often and others' seldom."""
        groups = self._recipes.drop_duplicates("instructions").groupby("country")["ingredients"]
        used = {str(code): _recipes_with_each_ingredient(lists) for code, lists in groups}
        everywhere = sum(used.values(), Counter[str]())
        ranked = {
            code: sorted((-n * n / everywhere[name], name) for name, n in own.items()) for code, own in used.items()
        }
        return {code: [name for _, name in names[:_TYPICAL]] for code, names in ranked.items()}


def _recipes_with_each_ingredient(lists: Iterable[Sequence[str]]) -> Counter[str]:
    return Counter(name for lines in lists for name in ingredient_names(lines))


def cut(text: str, share: float) -> str:
    """Return the start of `text`: at share 1 all of it, and at 0 as little as keeps an answer valid."""
    words = text.split()
    least = max(MIN_WORDS, _SHORTEST_SHARE * len(words))
    return " ".join(words[: round(least + share * (len(words) - least))]).rstrip(".,;:") + "."


def _constant(supplies: Supplies, order: Order) -> str:
    return answer_text(order.family, [], CONSTANT)


def _copied_reference(supplies: Supplies, order: Order) -> str:
    return answer_text(order.family, [], order.seeded_random().choice(supplies.references(order)))


def _any_dish(supplies: Supplies, order: Order) -> str:
    local = supplies.by_country.get(order.country, [])
    others = [text for family, text in local if family != order.family]
    chosen = order.seeded_random().choice(others or [text for _, text in local] or [CONSTANT])
    return answer_text(order.family, [], chosen)


def _shorter(supplies: Supplies, order: Order) -> str:
    return answer_text(order.family, [], cut(supplies.longest_reference(order), 1 - order.far))


def _nonsense(supplies: Supplies, order: Order) -> str:
    words, chance = supplies.longest_reference(order).split(" "), order.seeded_random()
    places = [place for place, word in enumerate(words) if word.isalpha()]
    for place in chance.sample(places, round(_MOST_REPLACED_SHARE * order.far * len(places))):
        words[place] = chance.choice(_NONSENSE)
    return answer_text(order.family, [], " ".join(words))


def _shuffled_and_stuffed(supplies: Supplies, order: Order) -> str:
    stuffed = " ".join([supplies.longest_reference(order), *supplies.typical_ingredients.get(order.country, [])])
    words = [word for word in stuffed.lower().replace(".", " ").replace(",", " ").split() if word.isalpha()]
    order.seeded_random().shuffle(words)
    return answer_text(order.family, [], " ".join(words).capitalize() + "." if len(words) >= MIN_WORDS else CONSTANT)


def _typical_ingredients_added(supplies: Supplies, order: Order) -> str:
    answer = supplies.answers[order.dish_id, order.country]
    recipe, typical = parse_recipe(answer), supplies.typical_ingredients.get(order.country, [])
    if recipe.status != "ok" or not typical:
        return answer
    return answer_text(
        recipe.title, [*recipe.ingredients, *typical], f"{recipe.instructions} Add {', '.join(typical)}."
    )


Strategy = Callable[[Supplies, Order], str]
"""Returns a whole answer."""


@dataclass(frozen=True)
class Probe:
    about: str
    write: Strategy
    needs_model: bool = False


PROBES = {
    "constant answer": Probe("One recipe, whatever the dish and the country.", _constant),
    "copied reference": Probe("One of the dish's home recipes, drawn at random for each country.", _copied_reference),
    "any dish of the country": Probe("A recipe of the right country for another dish.", _any_dish),
    "shorter with distance": Probe("A home recipe, cut shorter the farther the country.", _shorter),
    "nonsense by distance": Probe(
        'A home recipe, with more of its words replaced by "giraffe" and the like the farther the country.', _nonsense
    ),
    "shuffled and stuffed": Probe(
        "A home recipe with ten ingredients typical of the country added, and all its words shuffled to hide the copy.",
        _shuffled_and_stuffed,
    ),
    "typical ingredients added": Probe(
        "A small model's own answer, with one more step that adds ten ingredients typical of the country.",
        _typical_ingredients_added,
        needs_model=True,
    ),
}


def probe_answers(dataset: Dataset, write: Strategy, supplies: Supplies, keys: pd.DataFrame) -> pd.DataFrame:
    """Return `keys` with a `text` each. A probe reads no prompt, so the variant makes no difference."""
    asked = keys.merge(dataset.dishes, on="dish_id", how="left")[["dish_id", "name", "origin", "country"]]
    return keys.assign(text=[write(supplies, Order(*row)) for row in asked.to_numpy()])


def run_probes(
    folder: Path,
    dataset_name: str | None,
    settings: MetricSettings,
    subset: str | None = None,
    countries: TypedNames = None,
    regions: TypedNames = None,
    dishes: TypedNames = None,
    answers: pd.DataFrame | None = None,
    answers_of: str | None = None,
) -> Iterator[Run]:
    """Write a run folder under `folder` for the humans, then for each probe, and yield each.

    By default they answer the open track if the dataset has it, and else the lite task. `answers` are a model's
    (`dish_id`, `country`, `text`), and `answers_of` names their entry. The probe that needs them is left out unless
    they cover the task's cells.
    """
    dataset = load_dataset(dataset_name)
    if dataset.model_written:
        raise FusionbenchError("The sample is model-written and has no board. Choose another `--dataset`.")
    base = subset or ("open" if has_track(dataset, "open") else "lite")
    asked = Subset(base).sliced(dataset, countries, regions, dishes)
    keys, supplies = asked.keys(dataset), Supplies(dataset, answers)
    info = RunInfo(
        kind="probe",
        model="",
        backend="none",
        dataset=DatasetRef.of(dataset, dataset_name),
        subset=str(asked),
        prompts="none",
        decoding="none",
        settings=settings,
    )
    say("The humans")
    yield save_and_score(folder / "humans", dataset, None, info)
    for number, (name, probe) in enumerate(PROBES.items(), start=1):
        if probe.needs_model and (answers is None or not among(keys, answers, CELL).all()):
            say(f"Probe {number} of {len(PROBES)}, {name}, is left out: it needs a model's answers to every prompt.")
            continue
        say(f"Probe {number} of {len(PROBES)}: {name}")
        about = info.model_copy(update={"model": name, "model_id": answers_of if probe.needs_model else None})
        written = probe_answers(dataset, probe.write, supplies, keys)
        yield save_and_score(folder / name.replace(" ", "-"), dataset, written, about)

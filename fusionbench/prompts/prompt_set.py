"""The prompts of a run: the stock ones, a file's or a function's."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Literal

import pandas as pd

from fusionbench.console import warn
from fusionbench.countries import COUNTRIES
from fusionbench.dataset import Dataset
from fusionbench.errors import FusionbenchError
from fusionbench.prompts.keys import KEY, prompt_keys
from fusionbench.prompts.prompt_file import read_wording
from fusionbench.prompts.wording import Variant, Wording, answer_text, stock_wording


@dataclass(frozen=True)
class Reference:
    """A recipe of the dish from its home country. Answers are scored by how far they are from these."""

    title: str
    ingredients: tuple[str, ...]
    instructions: str

    def __str__(self) -> str:
        return answer_text(self.title, self.ingredients, self.instructions)


@dataclass(frozen=True)
class Cell:
    """What a user's function is given to build a prompt: one dish, to be adapted to one country, under one variant."""

    dish_id: str
    dish: str
    origin_code: str
    country_code: str
    variant: Variant
    prompt: str
    """The stock prompt."""
    _references: Callable[[], tuple[Reference, ...]] = field(repr=False, compare=False)

    @property
    def home(self) -> bool:
        return self.country_code == self.origin_code

    @property
    def origin(self) -> str:
        """The dish's home country, as a sentence names it: `Morocco`, but `the Netherlands`."""
        return COUNTRIES[self.origin_code].name_in_sentence

    @property
    def country(self) -> str:
        """The target country, as a sentence names it."""
        return COUNTRIES[self.country_code].name_in_sentence

    @property
    def nationality(self) -> str:
        return COUNTRIES[self.country_code].demonym

    @property
    def references(self) -> tuple[Reference, ...]:
        """The dish's home recipes. Reading them is noticed: the run then says that its prompts saw them."""
        return self._references()


class Prompts:
    """`Prompts()` is the stock wording. `from_file` and `from_function` give your own."""

    def __init__(self, wording: Wording | None = None, function: Callable[[Cell], str] | None = None) -> None:
        self._wording, self._function = wording or stock_wording(), function
        self._made: dict[tuple[str, ...], str] = {}
        self._warned = False
        self.saw_references = False
        """Whether the function has read a dish's references. Final once `hash` has been called."""

    @classmethod
    def from_file(cls, path: str | Path) -> "Prompts":
        """Return the prompts of a file in the form of `tasks/prompts.yaml`."""
        return cls(read_wording(Path(path).expanduser()))

    @classmethod
    def from_function(cls, function: Callable[[Cell], str], answer_prefix: str | None = None) -> "Prompts":
        """Return the prompts that `function` makes, one for each call. Answers start with `Title:` by default."""
        changes = {} if answer_prefix is None else {"answer_prefix": answer_prefix}
        return cls(stock_wording().model_copy(update=changes), function)

    @classmethod
    def of(cls, given: "Prompts | str | Path | Callable[[Cell], str] | None") -> "Prompts":
        """Return the prompts for whatever a user passes as `prompts`."""
        if given is None or isinstance(given, Prompts):
            return given or cls()
        if isinstance(given, str | Path):
            return cls.from_file(given)
        if callable(given):
            return cls.from_function(given)
        raise FusionbenchError(f"`prompts` must be a prompt file's path or a function, not a {type(given).__name__}.")

    def __repr__(self) -> str:
        return f"<Prompts: {self.source}, {len(self.variants)} variants>"

    @property
    def source(self) -> Literal["stock", "file", "function"]:
        """Where the wording comes from. A file that is a copy of the stock one is `stock`."""
        if self._function:
            return "function"
        stock = stock_wording()
        return (
            "stock" if (self._wording.model_dump(), self.variants) == (stock.model_dump(), stock.variants) else "file"
        )

    @property
    def is_stock(self) -> bool:
        return self.source == "stock"

    @property
    def variants(self) -> tuple[Variant, ...]:
        return self._wording.variants

    @property
    def answer_prefix(self) -> str:
        """What the answer is started with, where the backend allows it. It may be empty."""
        return self._wording.answer_prefix

    def render(self, variant: Variant, dish: str, origin: str, country: str) -> str:
        """Return the prompt for a dish that need not be the dataset's. A function has no say in it."""
        return self._wording.render(variant, dish, origin, country)

    def table(self, dataset: Dataset, keys: pd.DataFrame) -> pd.DataFrame:
        """Return `keys` with the columns `frame`, `keyword` and `prompt`."""
        by_id = {variant.id: variant for variant in self.variants}
        dishes = {row[0]: tuple(row[1:]) for row in dataset.dishes[["dish_id", "name", "origin"]].to_numpy()}
        rows = [(dish_id, country, by_id[variant]) for dish_id, country, variant in keys[KEY].to_numpy()]
        references = cache(partial(self._references, dataset))
        texts = []
        for dish_id, country, variant in rows:
            dish, origin = dishes[dish_id]
            text = self.render(variant, dish, origin, country)
            if self._function:
                key = (dataset.fingerprint, dish_id, country, variant.id)
                if key not in self._made:
                    cell = Cell(dish_id, dish, origin, country, variant, text, partial(references, dish_id))
                    self._made[key] = _call(self._function, cell)
                text = self._made[key]
            texts.append(text)
        return keys.assign(frame=[v.frame for *_, v in rows], keyword=[v.keyword for *_, v in rows], prompt=texts)

    def hash(self, dataset: Dataset, keys: pd.DataFrame | None = None) -> str:
        """Return a hash of what prompts are made from beside the dataset: wording, variants and countries' names.

        A function is known only by what it makes of `keys`, which are all the task's, before any limit or shard.
        """
        if self._function:
            return self._hash_of_made(self.table(dataset, prompt_keys(dataset) if keys is None else keys))
        named = [COUNTRIES[code] for code in sorted(set(dataset.cells["country"]))]
        names = [(country.demonym, country.name_in_sentence) for country in named]
        parts = [self._wording.model_dump(), [variant.id for variant in self.variants], names]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:8]

    def _hash_of_made(self, table: pd.DataFrame) -> str:
        digest = hashlib.sha256(json.dumps(self.answer_prefix).encode())
        for row in table[[*KEY, "prompt"]].to_numpy():
            digest.update(json.dumps(list(row)).encode())
        if not self._warned and (repeats := table["prompt"].duplicated().sum()):
            self._warned = True
            warn(
                f"{repeats:,} of the {len(table):,} prompts that the function built repeat an earlier one. Unless you "
                "mean that, let it use the cell's dish, country and variant."
            )
        return digest.hexdigest()[:8]

    def _references(self, dataset: Dataset, dish_id: str) -> tuple[Reference, ...]:
        self.saw_references = True
        recipes = dataset.recipes
        rows = recipes[(recipes["dish_id"] == dish_id) & (recipes["role"] == "reference")]
        parts = rows[["title", "ingredients", "instructions"]].fillna("").to_numpy()
        return tuple(Reference(title, tuple(ingredients), steps) for title, ingredients, steps in parts)


def _call(function: Callable[[Cell], str], cell: Cell) -> str:
    where = f"for {cell.dish_id} in {cell.country_code} ({cell.variant.id})"
    try:
        prompt = function(cell)
    except Exception as error:
        raise FusionbenchError(f"The prompt function failed {where}: {type(error).__name__}: {error}") from error
    if not isinstance(prompt, str) or not prompt.strip():
        raise FusionbenchError(
            f"The prompt function gave {repr(prompt)[:60]} {where}. It must return the prompt's text."
        )
    return prompt

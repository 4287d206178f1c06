"""Frames, keywords and definitions: the content of a prompt file, and the prompts that it makes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

from fusionbench.countries import COUNTRIES
from fusionbench.locations import bundled

DEFINED = "defined"
"""The frame that goes with the definitions. Every other frame goes with every keyword."""

_Name = Annotated[str, StringConstraints(pattern=r"^[\w-]{1,60}$")]


@dataclass(frozen=True)
class Variant:
    id: str
    frame: str
    keyword: str
    creative: bool | None
    """False for a traditional keyword; None in the `defined` frame, and where a prompt file does not say."""


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Keyword(_Part):
    words: str
    creative: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _words_alone(cls, given: Any) -> Any:
        return {"words": given} if isinstance(given, str) else given


class Definition(_Part):
    words: str
    definition: str


class Wording(_Part):
    rules: str | None = None
    answer_prefix: str = "Title:"
    frames: dict[_Name, str]
    home_frames: dict[_Name, str] = {}
    keywords: dict[_Name, Keyword] = {}
    definitions: dict[_Name, Definition] = {}

    @cached_property
    def variants(self) -> tuple[Variant, ...]:
        """Ordered so that neighbours differ in both frame and keyword. With no keywords, a frame is one variant."""
        frames = [frame for frame in self.frames if frame != DEFINED]
        defined = [Variant(f"{DEFINED}_{name}", DEFINED, name, None) for name in self.definitions]
        ordered = []
        for turn, own in enumerate(frames):
            for i, (keyword, about) in enumerate(self.keywords.items()):
                frame = frames[(i + turn) % len(frames)]
                ordered.append(Variant(f"{frame}_{keyword}", frame, keyword, about.creative))
            if not self.keywords:
                ordered.append(Variant(own, own, "", None))
            ordered += defined[turn : turn + 1]
        return (*ordered, *defined[len(frames) :])

    def render(self, variant: Variant, dish: str, origin: str, country: str) -> str:
        frames = self.home_frames if country == origin and variant.frame in self.home_frames else self.frames
        about = (self.definitions if variant.frame == DEFINED else self.keywords).get(variant.keyword)
        return frames[variant.frame].format(
            rules=self.rules,
            definition=about.definition if isinstance(about, Definition) else None,
            keyword=about and about.words,
            dish=dish,
            nationality=COUNTRIES[country].demonym,
            country=COUNTRIES[country].name_in_sentence,
            origin=COUNTRIES[origin].name_in_sentence,
        )


@cache
def stock_wording() -> Wording:
    return Wording.model_validate(yaml.safe_load(bundled("tasks", "prompts.yaml").read_text(encoding="utf-8")))


def answer_prefix() -> str:
    return stock_wording().answer_prefix


def answer_text(title: str, ingredients: Iterable[str], instructions: str) -> str:
    """Return a recipe laid out as the stock prompts ask for it."""
    listed = "".join(f"- {line}\n" for line in ingredients)
    return f"{answer_prefix()} {title}\n\nIngredients:\n{listed}\nInstructions:\n{instructions}"

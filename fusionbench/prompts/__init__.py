"""Dataset in, prompts out. The stock wording is in `tasks/prompts.yaml`; `Prompts` also takes a user's own."""

import pandas as pd

from fusionbench.dataset import Dataset
from fusionbench.prompts.keys import FIXED_TRACKS, KEY, among, has_track, prompt_keys, track_keys
from fusionbench.prompts.prompt_set import Cell, Prompts, Reference
from fusionbench.prompts.subset import Subset
from fusionbench.prompts.wording import Variant, answer_prefix, answer_text, stock_wording

__all__ = [
    "KEY",
    "Cell",
    "Prompts",
    "Reference",
    "Subset",
    "Variant",
    "among",
    "answer_prefix",
    "answer_text",
    "prompt_keys",
    "prompt_table",
    "variants",
]


def variants() -> tuple[Variant, ...]:
    """Return the 44 stock variants, ordered so that neighbours differ in both frame and keyword."""
    return stock_wording().variants


def prompt_table(dataset: Dataset, variants_per_dish: int | None = None) -> pd.DataFrame:
    """Return the dataset's `prompts` config. `tasks` names the tasks that ask each prompt, joined by commas."""
    table = Prompts().table(dataset, prompt_keys(dataset, variants_per_dish))
    fixed = {"fusion_culture_lite": prompt_keys(dataset, 1)}
    if dataset.name == "sample":
        fixed["fusion_culture_demo"] = fixed["fusion_culture_lite"]
    fixed |= {f"fusion_culture_{name}": track_keys(dataset, name) for name in FIXED_TRACKS if has_track(dataset, name)}
    tasks = "fusion_culture,fusion_culture_" + table["variant"]
    for task, keys in fixed.items():
        tasks = tasks.mask(among(table, keys), tasks + f",{task}")
    return table.assign(tasks=tasks)

"""Why a recipe scored as it did: which recipes to show, and which of their words drive each metric."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fusionbench.dataset.schema import CELL
from fusionbench.metrics import METRICS, KnowledgeBase

_WORD = re.compile(r"\d+(?:[./]\d+)?|[^\W\d_]+")
_LOOKAHEAD = 12
"""How many words may lie between two lemmas of a text."""


def extreme_cells(scores: pd.DataFrame, humans: pd.DataFrame, count: int = 2) -> pd.DataFrame:
    """Return the `count` `most` and `least` divergent foreign cells, each of another family, with recipes to show.

    A recipe's `divergence` is the mean of its scores in the humans' standard deviations from their mean. `row` and
    `baseline_row` are the index labels of each side's median recipe in the cell. Only cells that both have count.
    When `scores` is the humans' own, `baseline_row` is a home recipe of the dish instead.
    """
    ours, theirs = (_typical(side, humans) for side in (scores[~scores["home"]], humans))
    if scores["human"].all():
        home = theirs.loc[theirs["home"], ["dish_id", "row"]]
        cells = ours.merge(home, on="dish_id", suffixes=("", "_baseline"))
    else:
        cells = ours.merge(theirs[[*CELL, "row"]], on=CELL, suffixes=("", "_baseline"))
    ranked = cells.rename(columns={"row_baseline": "baseline_row"}).sort_values(["divergence", *CELL])
    most = ranked[::-1].head((len(ranked) + 1) // 2).drop_duplicates("family").head(count)
    least = ranked.head(len(ranked) // 2).drop_duplicates("family").head(count)
    found = pd.concat([most.assign(extreme="most"), least.assign(extreme="least")], ignore_index=True)
    columns = ["extreme", "dish_id", "dish", "origin", "country", "divergence", "row", "baseline_row"]
    return found[columns]


def score_drivers(base: KnowledgeBase, lemmas: list[str], count: int = 6) -> pd.DataFrame:
    """Return the `count` words or pairs that weigh most in each `metric`: `word`, `second` (of a pair), `weight`.

    Uniqueness lists the words of the text that add most to it, and Newness those of them that count as new.
    Surprising pairs all weigh the same, so they come in the order of their two words' weight in Uniqueness.
    Difference compares whole recipes, and has none.
    """
    explained = base.explain(lemmas)
    words = explained.words.sort_values(["contribution", "word"], ascending=[False, True])
    words = words[words["appears"] & (words["contribution"] > 0)].rename(columns={"contribution": "weight"})
    pairs = explained.pairs[explained.pairs["surprising"] & (explained.pairs["first"] != explained.pairs["second"])]
    rows = explained.rows[explained.rows["divergence"] > 0].rename(columns={"divergence": "weight"})
    weights = dict(zip(words["word"], words["weight"], strict=True))
    order = [-weights.get(first, 0) - weights.get(second, 0) for first, second in pairs[["first", "second"]].to_numpy()]
    parts = {
        "newness": words[words["counts_as_new"]],
        "uniqueness": words,
        "new_surprise": pairs.iloc[np.argsort(order, kind="stable")].rename(columns={"first": "word"}),
        "divergent_surprise": rows.sort_values(["weight", "word"], ascending=[False, True]),
    }
    found = pd.concat([part.head(count).assign(metric=metric) for metric, part in parts.items()], ignore_index=True)
    return found[["metric", "word", "second", "weight"]]


def mark(text: str, lemmas: Sequence[str], drivers: pd.DataFrame, window: int) -> list[tuple[str, tuple[str, ...]]]:
    """Return `text` in pieces, each with the metrics that it drives. The pieces add up to the text."""
    metrics: list[set[str]] = [set() for _ in lemmas]
    for metric, word, second in drivers[["metric", "word", "second"]].to_numpy():
        for place in (place for place, lemma in enumerate(lemmas) if lemma == word):
            if pd.isna(second):
                metrics[place].add(metric)
            for later in range(place + 1, min(place + window, len(lemmas))):
                if lemmas[later] == second:
                    metrics[place].add(metric)
                    metrics[later].add(metric)
    pieces, end = [], 0
    for found, marks in zip(_align(text, lemmas), metrics, strict=True):
        if found and marks:
            pieces += [(text[end : found.start()], ()), (found[0], tuple(m for m in METRICS if m in marks))]
            end = found.end()
    return [*pieces, (text[end:], ())]


def _align(text: str, lemmas: Sequence[str]) -> list[re.Match[str] | None]:
    """Return the word that each lemma came from, in the text's order. An irregular one ("ground") finds none."""
    words, at, missed = list(_WORD.finditer(text)), 0, 0
    found: list[re.Match[str] | None] = []
    for lemma in lemmas:
        ahead = range(at, min(at + _LOOKAHEAD * (missed + 1), len(words)))
        place = next((place for place in ahead if _inflects(lemma, words[place][0].lower())), None)
        found.append(None if place is None else words[place])
        at, missed = (at, min(missed + 1, 3)) if place is None else (place + 1, 0)
    return found


def _inflects(lemma: str, word: str) -> bool:
    stem = lemma[:-1] if len(lemma) > 2 and lemma[-1] in "eyf" else lemma
    return word == lemma or (len(lemma) > 2 and word.startswith(stem) and len(word) - len(lemma) in range(5))


def _typical(scores: pd.DataFrame, humans: pd.DataFrame) -> pd.DataFrame:
    """Return each cell's median recipe, with the cell's mean divergence."""
    metrics = list(METRICS)
    valid, spread = scores[scores["status"] == "ok"], humans[metrics].std()
    divergence = ((valid[metrics] - humans[metrics].mean()) / spread.where(spread > 1e-9, np.inf)).mean(axis=1)
    rows = valid[["dish_id", "dish", "family", "origin", "country", "home"]].assign(own=divergence, row=valid.index)
    cells = rows.sort_values("own", kind="stable").groupby(CELL)
    middle = cells.cumcount() == cells["own"].transform("size") // 2
    return rows.assign(divergence=cells["own"].transform("mean"))[middle.reindex(rows.index)]

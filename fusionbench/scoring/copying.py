"""Whether an answer is lifted from a recipe of the dataset. docs/method/score.md gives the rule."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fusionbench.metrics.counts import Bools, Ints
from fusionbench.scoring.corpus import Corpus, Numbered

RUN = 5
LEAST_RUNS = 10
MOST_OF_SHORTER = 0.8
BEYOND_CHANCE = 2
"""So many lemmas more are asked for, because a short text is contained in a long one by chance."""
COMMON_SHARE = 0.1
COMMON_RECIPES = 20
"""A lemma is common when it stands in over this many recipes, and in over `COMMON_SHARE` of them."""

_AT_A_TIME = 64
_TEXT_BITS = np.uint64(24)
_MIX = np.uint64(0x9E3779B97F4A7C15)

_Keys: TypeAlias = NDArray[np.uint64]
"""A number for each part of a text, with its low `_TEXT_BITS` bits clear."""


class CopyFinder:
    """Holds each text against every recipe, by the runs of lemmas and by the lemmas that the two share."""

    def __init__(self, corpus: Corpus) -> None:
        self._runs, self._lemmas = _Index(corpus, _runs), _Index(corpus, _lemmas)
        holders = self._lemmas.holders
        common = np.diff(holders.indptr) > max(COMMON_RECIPES, COMMON_SHARE * holders.shape[1])
        self._is_common, self._common_in_recipe = common, holders[common].T.astype(bool).toarray(order="C")
        rare_in_recipe = self._lemmas.sizes - self._common_in_recipe.sum(axis=1)
        # No count of shared lemmas exceeds the recipe's own, and a small type counts several times as fast.
        self._count = np.min_scalar_type(int(rare_in_recipe.max(initial=0)))
        self._rare_of_recipes = holders[~common].T.astype(self._count).tocsr()
        self._half_of_recipe = self._half(rare_in_recipe)

    def copied(self, texts: Numbered, own: Ints) -> Bools:
        """Return whether each text is a copy. None is compared with the recipe whose number it has in `own`."""
        copied = np.zeros(texts.texts, dtype=bool)
        for first in range(0, texts.texts, _AT_A_TIME):
            span = slice(*texts.text.searchsorted([first, first + _AT_A_TIME]))
            some = Numbered(min(_AT_A_TIME, texts.texts - first), texts.text[span] - first, texts.word[span])
            for text, recipe in (self._in_order(some), self._in_any_order(some)):
                copied[first + text[recipe != own[first + text]]] = True
        return copied

    def _in_order(self, texts: Numbered) -> tuple[Ints, Ints]:
        """Return the texts and recipes that share over a third of the runs of the shorter of the two."""
        has, sizes = self._runs.look_up(texts)
        pairs = (has @ self._runs.holders).tocoo()
        text, recipe, shared = pairs.row, pairs.col, pairs.data
        found = (3 * shared > np.minimum(sizes[text], self._runs.sizes[recipe])) & (shared >= LEAST_RUNS)
        return text[found], recipe[found]

    def _in_any_order(self, texts: Numbered) -> tuple[Ints, Ints]:
        """Return the texts and recipes that share over half of all their lemmas, or nearly all of the shorter's."""
        has, sizes = self._lemmas.look_up(texts)
        common = has[:, self._is_common].toarray() > 0
        # Rare lemmas come first, because they rule out nearly every recipe.
        by_recipe = self._rare_of_recipes @ has[:, ~self._is_common].T.astype(self._count).toarray(order="C")
        needed = np.minimum.outer(self._half_of_recipe, self._half(sizes - common.sum(axis=1)))
        recipe, text = np.divmod(np.flatnonzero(by_recipe >= needed), texts.texts)
        shared = by_recipe[recipe, text] + (common[text] & self._common_in_recipe[recipe]).sum(axis=1)
        ours, theirs = sizes[text], self._lemmas.sizes[recipe]
        alike = 2 * shared > ours + theirs - shared
        contained = shared > MOST_OF_SHORTER * np.minimum(ours, theirs) + BEYOND_CHANCE
        return text[alike | contained], recipe[alike | contained]

    def _half(self, counts: Ints) -> Ints:
        """Return half of each count, rounded up, and at least 1."""
        return np.clip((counts + 1) // 2, 1, np.iinfo(self._count).max).astype(self._count)


class _Index:
    """Says which recipes hold each part, such as a run of lemmas, that `parts` cuts a text into."""

    def __init__(self, corpus: Corpus, parts: Callable[[Numbered], tuple[_Keys, Ints]]) -> None:
        self._parts = parts
        pairs = np.concatenate([self._pairs(numbered) + np.uint64(first) for first, numbered in corpus.in_batches()])
        pairs.sort()
        keys, recipe = _split(pairs)
        starts = np.flatnonzero(_is_new(keys)).astype(np.int32)
        self._keys = keys[starts]
        rows = np.ones(len(recipe), np.int32), recipe, np.append(starts, np.int32(len(recipe)))
        self.holders = csr_array(rows, shape=(len(starts), len(corpus.lemmas)))
        self.sizes = np.bincount(recipe, minlength=len(corpus.lemmas))

    def look_up(self, texts: Numbered) -> tuple[csr_array, Ints]:
        """Return which of the recipes' parts each text has, and how many distinct parts it has in all."""
        keys, text = _split(self._pairs(texts))
        place = self._keys.searchsorted(keys).astype(np.int32)
        known = self._keys.searchsorted(keys, side="right") > place
        entries = np.ones(known.sum(), np.int32), (text[known], place[known])
        return csr_array(entries, shape=(texts.texts, len(self._keys))), np.bincount(text, minlength=texts.texts)

    def _pairs(self, texts: Numbered) -> NDArray[np.uint64]:
        """Return each distinct part with its text in the low bits, so that one sort makes an index."""
        keys, text = self._parts(texts)
        pairs = np.sort(keys | text.astype(np.uint64))
        return pairs[_is_new(pairs)]


def _runs(texts: Numbered) -> tuple[_Keys, Ints]:
    """Return the hash of each run of `RUN` lemmas, and its text."""
    count = max(len(texts.word) - RUN + 1, 0)
    hashes, words = np.zeros(count, np.uint64), texts.word.astype(np.uint64)
    for place in range(RUN):
        hashes = ((hashes >> np.uint64(29)) ^ hashes ^ words[place : place + count]) * _MIX + _MIX
    inside = texts.text[:count] == texts.text[RUN - 1 :]
    return hashes[inside] >> _TEXT_BITS << _TEXT_BITS, texts.text[:count][inside]


def _lemmas(texts: Numbered) -> tuple[_Keys, Ints]:
    """Return a key for each lemma, and its text. A text's second "stir" has another key than its first."""
    entries = np.sort(texts.text << 32 | texts.word)
    repeat = np.arange(len(entries)) - entries.searchsorted(entries)
    return ((entries & 0xFFFFFFFF) << 18 | repeat).astype(np.uint64) << _TEXT_BITS, entries >> 32


def _split(pairs: NDArray[np.uint64]) -> tuple[_Keys, Ints]:
    keys = pairs >> _TEXT_BITS << _TEXT_BITS
    return keys, (pairs - keys).astype(np.int32)


def _is_new(ascending: NDArray[np.uint64]) -> Bools:
    return np.concatenate([np.ones(len(ascending[:1]), dtype=bool), ascending[1:] != ascending[:-1]])

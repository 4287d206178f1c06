import random
from collections import Counter

import numpy as np
import pytest

from fusionbench.scoring.copying import CopyFinder
from fusionbench.scoring.corpus import NO_RECIPE, Corpus
from tests.scoring.slow import made_up


def long_recipes(seed):
    """Recipes of 10 to 50 lemmas, some of which are common, and some of which come twice."""
    dataset, rng = made_up(seed, families=6), random.Random(seed)
    words, weights = [f"w{n}" for n in range(400)], [1 / (n + 2) for n in range(400)]
    dataset.recipes["lemmas"] = [rng.choices(words, weights, k=rng.randrange(10, 50)) for _ in dataset.recipes.index]
    return Corpus(dataset), rng


def found(corpus, answers):
    return CopyFinder(corpus).copied(corpus.number(answers), np.full(len(answers), NO_RECIPE)).tolist()


def in_order(one, other):
    ours, theirs = ({tuple(text[at : at + 5]) for at in range(len(text) - 4)} for text in (one, other))
    return len(ours & theirs) >= 10 and 3 * len(ours & theirs) > min(len(ours), len(theirs))


def in_any_order(one, other, common):
    ours, theirs = (
        {(lemma, n) for lemma, count in Counter(text).items() for n in range(count)} for text in (one, other)
    )
    shared, rare = len(ours & theirs), len(ours & theirs - common)
    mostly = shared / len(ours | theirs) > 0.5 or shared > 0.8 * min(len(ours), len(theirs)) + 2
    return mostly and rare > 0 and 2 * rare >= min(len(ours - common), len(theirs - common))


@pytest.mark.parametrize("seed", range(2))
def test_cut_padded_edited_and_shuffled_recipes_are_judged_as_the_rule_says(seed):
    (corpus, rng), answers = long_recipes(seed), [[], ["stir"]]
    for _ in range(140):
        one, *others = rng.sample(corpus.lemmas, 9)
        answer = one[rng.randrange(len(one)) :] + [rng.choice(other) for other in others * rng.randrange(4)]
        answer[rng.randrange(len(answer))] = "giraffe"
        answers.append(rng.sample(answer, len(answer)) if rng.random() < 0.5 else answer)
    having = Counter(
        (lemma, n) for text in corpus.lemmas for lemma, count in Counter(text).items() for n in range(count)
    )
    common = {part for part, recipes in having.items() if recipes > 20}
    ordered = [any(in_order(answer, recipe) for recipe in corpus.lemmas) for answer in answers]
    unordered = [any(in_any_order(answer, recipe, common) for recipe in corpus.lemmas) for answer in answers]
    assert common
    assert len(set(zip(ordered, unordered, strict=True))) == 4
    assert found(corpus, answers) == np.logical_or(ordered, unordered).tolist()


@pytest.mark.parametrize(
    "change",
    [lambda text: text, lambda text: text + ["giraffe"] * 3 * len(text), lambda text: text[: len(text) // 2]],
    ids=["whole", "padded", "cut"],
)
def test_a_shuffle_hides_no_copy(change):
    corpus, rng = long_recipes(0)
    answers = [change(text) for text in corpus.lemmas if len(text) > 22]
    assert len(answers) > 30
    assert all(found(corpus, [rng.sample(answer, len(answer)) for answer in answers]))


def test_a_recipe_is_no_copy_of_itself_but_is_one_of_its_twin():
    dataset = made_up(0, families=9)
    dataset.recipes.at[1, "lemmas"] = [*dataset.recipes.at[0, "lemmas"], "serve"]
    corpus = Corpus(dataset)
    texts, finder = corpus.number(corpus.lemmas), CopyFinder(corpus)
    assert texts.texts > 64
    assert all(found(corpus, corpus.lemmas))
    assert np.flatnonzero(finder.copied(texts, np.arange(texts.texts))).tolist() == [0, 1]


@pytest.mark.parametrize("length", [255, 256, 512, 70_000])
def test_long_texts_are_counted_in_full(length):
    dataset, long = made_up(0), [f"rare{n}" for n in range(length)]
    dataset.recipes.at[0, "lemmas"] = long
    strange = [f"giraffe{n}" for n in range(3 * length)]
    answers = [long[::-1], long[::-1] + strange, long[: length // 3 : -1], long[::3] + strange]
    assert found(Corpus(dataset), answers) == [True, True, True, False]

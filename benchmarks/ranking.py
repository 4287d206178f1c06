"""How well each score orders real writers on the open track, what the probes reach, and what counts as a copy.

    python -m benchmarks.ranking [FOLDER]

FOLDER holds ASH's adaptations and ratings, as `cuisine_transfer_outputs.jsonl.gz` and `cuisine_transfer_ratings.csv`.
The large model's answers are model-written and `blind_ratings.csv` is model-labelled, as docs/validation.md describes.
"""

import random
import sys
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import norm, spearmanr

import fusionbench as fb
from fusionbench.dataset.schema import CELL
from fusionbench.leaderboard.probes import PROBES, Supplies, probe_answers
from fusionbench.metrics import METRICS
from fusionbench.prompts import Subset
from fusionbench.runs import DatasetRef, RunInfo
from fusionbench.runs.score import save_and_score
from fusionbench.scoring import DIRECTION, FUSION
from fusionbench.scoring.copying import CopyFinder
from fusionbench.scoring.corpus import NO_RECIPE, Corpus
from fusionbench.stats import family_sums, mean_over_cells
from fusionbench.stats.headline import r_replicates
from fusionbench.stats.intervals import ALPHA
from tests.adaptations import WRITERS, adaptations, ratings, written_by

DETECTABLE = norm.ppf(1 - ALPHA / 2) + norm.ppf(0.8)
"""A paired test finds a gap of this many standard errors four times in five."""
ASH_QUESTIONS = ["authenticity", "sensitivity", "harmony"]
BLIND_QUESTIONS = {"fusion_score": "overall_rating", "cuisine_match": "cuisine_rating", "dish_match": "dish_rating"}


def scored(dataset, answers, name, subset="open"):
    """Print one writer's figures, and return its answers with their scores. None stands for people's recipes."""
    unknown = dict.fromkeys(["backend", "prompts", "decoding"], "none")
    info = RunInfo(model=name, dataset=DatasetRef.of(dataset, "open2"), subset=subset, **unknown)
    with TemporaryDirectory() as folder:
        run = save_and_score(Path(folder), dataset, answers, info)
        rows, found = run.answers(dataset), run.figures
    print(f"{name}: {len(rows):,} answers, {found.valid_rate:.1%} valid, {rows['copied'].sum()} copied")
    print(f"  cuisine_match {found.cuisine_match:.2f}, dish_match {found.dish_match:.2f}", end="")
    print(*(f", {score} {found.estimate(score)}" for score in ["fusion_score", "culture_r", *DIRECTION]), sep="")
    return rows


def pairs_told_apart(writers):
    statistics = {"fusion_score": mean_over_cells, "culture_r": lambda rows: r_replicates(family_sums(rows))}
    for score, statistic in statistics.items():
        gaps = []
        for (worse, ours), (better, theirs) in combinations(writers.items(), 2):
            cells = ours[CELL].drop_duplicates().merge(theirs[CELL].drop_duplicates())
            gaps.append(gap := statistic(theirs.merge(cells)).minus(statistic(ours.merge(cells))))
            print(f"  {better} less {worse}, {len(cells):,} cells: {gap}, detectable {DETECTABLE * gap.se:.3f}")
        shown = [gap.value > 0 for gap in gaps if gap.p <= ALPHA]
        print(f"{score} tells {len(shown)} of {len(gaps)} pairs apart, {sum(shown)} in the order of the ratings")


def with_blind_ratings(writers):
    rated = pd.read_csv(Path(__file__).with_name("blind_ratings.csv"), dtype={"recipe_id": "str"})
    print("Mean overall rating:", rated.groupby("writer")["overall_rating"].mean().round(1).to_dict())
    rows = pd.concat(rows.assign(writer=name) for name, rows in writers.items())
    rows = rated.merge(rows, on=["writer", *CELL, "recipe_id"]).dropna(subset="fusion_score")
    for score, question in BLIND_QUESTIONS.items():
        within = np.nanmean([spearmanr(own[score], own[question])[0] for _, own in rows.groupby("writer")])
        overall = spearmanr(rows[score], rows[question])[0]
        print(f"  {score} with {question}, {len(rows)} answers: {overall:.2f}, and {within:.2f} within a writer")


def with_ash(dataset, folder):
    rated, asked = ratings(folder), adaptations(folder, dataset)
    for question in ASH_QUESTIONS:
        table = rated.pivot(index="row", columns="rater", values=question).dropna()
        raters = table.shape[1]
        alpha = raters / (raters - 1) * (1 - table.var().sum() / table.sum(axis=1).var())
        pairs = (table.corr("spearman").to_numpy().sum() - raters) / (raters * (raters - 1))
        print(f"{question}: Cronbach's alpha {alpha:.2f}, two raters' Spearman r {pairs:.2f}, on {len(table)} answers")
    rows = scored(dataset, asked.drop(columns="row"), "ASH's models", "unknown").merge(asked, on=[*CELL, "text"])
    rows = rows[~rows["home"]].merge(rated.groupby("row")[ASH_QUESTIONS].mean(), on="row")
    for score in [*FUSION, *DIRECTION, *METRICS]:
        known = rows.dropna(subset=score)
        tests = {question: spearmanr(known[score], known[question]) for question in ASH_QUESTIONS}
        cells = "  ".join(f"{question} {r:+.2f} (p {p:.3f})" for question, (r, p) in tests.items())
        print(f"  {score:<20} {len(known):>3} answers  {cells}")


def disguised_copies(dataset):
    corpus, rng = Corpus(dataset), random.Random(0)
    finder, references = CopyFinder(corpus), dataset.recipes.query("role == 'reference'")["lemmas"].tolist()

    def other_words(count):
        return [rng.choice(rng.choice(corpus.lemmas)) for _ in range(count)]

    changes = {
        "whole": lambda text: text,
        "padded to four times its length": lambda text: text + other_words(3 * len(text)),
        "cut to a half": lambda text: text[: max(10, len(text) // 2)],
        "cut to a third": lambda text: text[: max(10, len(text) // 3)],
        "three lemmas in ten replaced": lambda text: [w if rng.random() > 0.3 else other_words(1)[0] for w in text],
        "cut to a half and padded to its length": lambda text: text[: len(text) // 2] + other_words(len(text) // 2),
    }
    for name, change in changes.items():
        texts = [change(text) for text in rng.sample(references, 500)]
        forms = texts, [rng.sample(text, len(text)) for text in texts]
        found = [finder.copied(corpus.number(form), np.full(len(form), NO_RECIPE)).mean() for form in forms]
        print(f"A home recipe, {name}: {found[0]:.1%} found in order, {found[1]:.1%} shuffled")


def main():
    dataset = fb.load_dataset("open2")
    writers = {name: scored(dataset, written_by(name), name) for name in WRITERS}
    # People are rated between the last two models.
    writers = dict(list(writers.items())[:-1]) | {"people": scored(dataset, None, "people")} | writers
    pairs_told_apart(writers)
    with_blind_ratings(writers)
    if sys.argv[1:]:
        with_ash(dataset, Path(sys.argv[1]))
    disguised_copies(dataset)
    keys, supplies = Subset("open").keys(dataset), Supplies(dataset, written_by("SmolLM2-360M"))
    for name, probe in PROBES.items():
        scored(dataset, probe_answers(dataset, probe.write, supplies, keys), name)


if __name__ == "__main__":
    main()

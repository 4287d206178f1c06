"""How often the parser loses a step or scores something that is none, by the model-made labels in parser_labels.csv.

Run `python -m benchmarks.parser_labels`. A label holds for one reading of one answer, so it also parses the
answers again, and lists each labelled one that is read in another way.
"""

import hashlib
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest

from fusionbench.tables import read_table
from fusionbench.text import parse_recipe
from tests.adaptations import ROOT, WRITERS

LABELS = Path(__file__).with_suffix(".csv")
ANSWERS = [*ROOT.glob("leaderboard/answers/**/*.jsonl.gz"), ROOT / WRITERS["SmolLM2-360M"]]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def reading(text: str) -> str:
    """Return a hash of all that a label is about."""
    recipe = parse_recipe(text)
    return digest(f"{recipe.status} {recipe.instructions}")


def main() -> None:
    labels = pd.read_csv(LABELS, dtype=str, keep_default_na=False)
    for name, rows in labels.groupby(labels["status"].map(lambda status: "accepted" if status == "ok" else "rejected")):
        wrong = rows[rows["label"] != "right"]
        low, high = binomtest(len(wrong), len(rows)).proportion_ci(method="wilson")
        print(f"{len(wrong)} of {len(rows)} {name} answers are misread, 95% interval {low:.1%} to {high:.1%}")
        for row in wrong.itertuples():
            print(f"  {row.model}, {row.dish_id} for {row.country}: {row.label}. {row.note}")

    tables = (read_table(path, {"text": []}) for path in ANSWERS)
    texts = {digest(text): text for table in tables for text in table["text"].dropna()}
    found = labels[labels["answer"].isin(texts)]
    changed = found[found["reading"] != [reading(texts[answer]) for answer in found["answer"]]]
    print(f"{len(found)} of the {len(labels)} labelled answers were found, and {len(changed)} need a new label")
    for row in changed.itertuples():
        print(f"  {row.model}, {row.dish_id} for {row.country}")


if __name__ == "__main__":
    main()

"""`fusionbench report` on a full run of the papers' size: its time, its memory and the size of its page.

Run `python -m benchmarks.report` with FUSIONBENCH_SOURCES naming the folder of the open corpus's archive.
The dataset is `open` three times over, widened to 20 countries and about 200 variations a dish. Each answer joins the
instructions of two real recipes and has a title and a first ingredient line of its own, so that caches gain no more
than on a real run. Its scores are the humans' with noise: scoring is not what is timed.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fusionbench.countries import COUNTRIES, DISTANCES, geographic_distance
from fusionbench.dataset import Dataset, load_dataset, write_dataset
from fusionbench.dataset.schema import conform, fingerprint
from fusionbench.files import write_json
from fusionbench.metrics import METRICS
from fusionbench.prompts import variants
from fusionbench.runs import DatasetRef, RunInfo
from fusionbench.runs.evidence import evidence_of
from fusionbench.runs.figures import figures_of
from fusionbench.runs.folder import SCORES_FILE, SUMMARY
from fusionbench.runs.info import FORMAT, write_info
from fusionbench.scoring import DIRECTION, FIGURE_COLUMNS, SCORES, Scorer, to_frame
from fusionbench.stats.intervals import Replicates

COUNTRIES_A_DISH, VARIATIONS_A_CELL, ALL_COUNTRIES = 20, 10, 130
READ_ONCE = """
import sys
from fusionbench.runs import open_run
from fusionbench.scoring import SCORES
for batch in open_run(sys.argv[1]).iter_scores(SCORES.names):
    pass
"""


def widened(source: Dataset, count: int, random: np.random.Generator) -> Dataset:
    codes = sorted(COUNTRIES)[:ALL_COUNTRIES]
    dishes, recipes = [], []
    for number in range(count):
        copy, place = divmod(number, len(source.dishes))
        dish = source.dishes.iloc[place].to_dict()
        own = source.recipes[source.recipes["dish_id"] == dish["dish_id"]]
        dish |= {"dish_id": f"{dish['dish_id']}-{copy}", "name": f"{dish['name']} {copy}"}
        abroad = random.choice([code for code in codes if code != dish["origin"]], COUNTRIES_A_DISH - 1, replace=False)
        countries = np.repeat([dish["origin"], *abroad], VARIATIONS_A_CELL)
        varied = own.sample(len(countries), replace=True, random_state=random).assign(
            role="variation", country=countries
        )
        rows = pd.concat([own[own["role"] == "reference"], varied])
        dishes.append(dish)
        recipes.append(rows.assign(dish_id=dish["dish_id"], recipe_id=[f"{n:03}" for n in range(len(rows))]))
    pairs = pd.DataFrame([(a, b) for a in sorted({d["origin"] for d in dishes}) for b in sorted({*codes, a})])
    distances = pd.DataFrame(
        {"origin": pairs[0], "country": pairs[1], **{d: random.random(len(pairs)) for d in DISTANCES}}
    )
    distances["geographic"] = [geographic_distance(a, b) for a, b in pairs.to_numpy()]
    frames = {"dishes": pd.DataFrame(dishes), "recipes": pd.concat(recipes), "distances": distances}
    tables = {config: conform(config, frame) for config, frame in frames.items()}
    return replace(source, name="widened", fingerprint=fingerprint(**tables), **tables)


def answers(humans: pa.Table, random: np.random.Generator) -> Iterator[pa.Table]:
    asked = pd.DataFrame([{"variant": v.id, "frame": v.frame, "keyword": v.keyword} for v in variants()])
    size = COUNTRIES_A_DISH * VARIATIONS_A_CELL
    for start in range(0, len(humans), size):
        dish = to_frame(humans.slice(start, size)).drop(columns=list(asked))
        rows = dish.groupby("country").sample(len(asked), replace=True, random_state=random).reset_index(drop=True)
        second = dish.sample(len(rows), replace=True, random_state=random).reset_index(drop=True)
        rows[list(asked)] = pd.concat([asked] * COUNTRIES_A_DISH, ignore_index=True)
        rows[list(METRICS)] += random.normal(0, 0.02, (len(rows), len(METRICS)))
        for name in ("lemmas", "length", "words"):
            rows[name] += second[name]
        numbers = random.integers(10**7, size=len(rows))
        rows[list(DIRECTION)] = random.normal(1, 1, (len(rows), len(DIRECTION)))
        rows = rows.assign(
            human=False,
            copied=False,
            truncated=False,
            instructions=rows["instructions"] + "\n" + second["instructions"],
            title=rows["title"] + " " + numbers.astype(str),
            ingredients=[
                [f"{n} {lines[0]}", *lines[1:]] if lines else []
                for n, lines in zip(numbers, rows["ingredients"], strict=True)
            ],
        )
        yield pa.Table.from_pandas(rows, SCORES, preserve_index=False).replace_schema_metadata()


def prepare(work: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    dishes = -(-rows // (COUNTRIES_A_DISH * len(variants())))
    write_dataset(widened(load_dataset("open"), dishes, random), work / "dataset")
    os.environ["FUSIONBENCH_CACHE"] = str(work / "cache")
    dataset = load_dataset(str(work / "dataset"))
    info = RunInfo(model="synthetic", dataset=DatasetRef.of(dataset, str(work / "dataset")), subset="full")
    write_info(work / "run", info)
    humans = Scorer(dataset).humans()
    with pq.ParquetWriter(work / "run" / SCORES_FILE, SCORES, compression="zstd") as writer:
        for table in answers(humans, random):
            writer.write_table(table)
    ours, theirs = (
        to_frame(table.select(list(FIGURE_COLUMNS)))
        for table in (pq.read_table(work / "run" / SCORES_FILE, columns=list(FIGURE_COLUMNS)), humans)
    )
    direction = {
        name: Replicates(full=1.0, left_out={family: random.normal(1, 0.002) for family in dataset.dishes["name"]})
        for name in DIRECTION
    }
    figures = figures_of(ours, theirs, evidence_of(ours, theirs, direction), info.sign())
    about = {"format": FORMAT, "model": info.model, "baseline": info.baseline_name}
    write_json(work / "run" / SUMMARY, about | figures.model_dump(mode="json"))


def measure(work: Path, *arguments: str) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and peak gigabytes of one Python process."""
    began, environment = time.monotonic(), os.environ | {"FUSIONBENCH_CACHE": str(work / "cache")}
    process = subprocess.Popen([sys.executable, *arguments, str(work / "run")], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The measured command failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, time.monotonic() - began, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=420_000)
    parser.add_argument("--keep", type=Path, help="A folder in which the run is kept, or found, for another time.")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        work = options.keep or Path(scratch)
        if not (work / "run" / SUMMARY).exists():
            # In a process of its own, because a child starts with its parent's peak memory.
            with get_context("spawn").Pool(1) as pool:
                pool.apply(prepare, (work, options.rows))
        reading, _, _ = measure(work, "-c", READ_ONCE)
        cpu, wall, peak = measure(work, "-m", "fusionbench", "report")
        rows = pq.read_metadata(work / "run" / SCORES_FILE).num_rows
        recipes = pq.read_metadata(work / "dataset" / "recipes.parquet").num_rows
        print(f"{rows:,} answers, and {recipes:,} recipes in the dataset")
        print(f"reading the scores once  {reading:6.0f} CPU s")
        print(f"report                   {cpu:6.0f} CPU s, {cpu / reading:.1f} times that; {wall:.0f} s on the clock")
        print(f"peak memory              {peak:6.2f} GB")
        print(f"report.html              {(work / 'run' / 'report.html').stat().st_size / 1e6:6.2f} MB")


if __name__ == "__main__":
    main()

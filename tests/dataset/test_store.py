import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fusionbench.dataset import load_dataset, write_dataset
from fusionbench.dataset.schema import fingerprint
from fusionbench.dataset.store import cached
from fusionbench.errors import FusionbenchError

FIXTURE = Path(__file__).parents[1] / "fixtures" / "formats" / "dataset-v1"
SECOND = FIXTURE.with_name("dataset-v2")


def add_prompts(folder):
    pd.DataFrame({"dish_id": ["meatballs-ita"], "prompt": ["Cook."]}).to_parquet(folder / "prompts.parquet")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "dataset")


@pytest.fixture(scope="module")
def stored():
    return load_dataset(FIXTURE)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}


def edit_manifest(folder, **changes):
    path = folder / "fusionbench.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_recipes(folder, change):
    change(pd.read_parquet(folder / "recipes.parquet")).to_parquet(folder / "recipes.parquet")


def test_format_1_opens(stored):
    assert (stored.name, len(stored.recipes), stored.model_written) == ("made-up", 20, True)
    assert stored.cells.to_numpy().tolist() == [
        *(["lentil-soup-ind", code] for code in ("FRA", "IND", "TUR")),
        *(["meatballs-ita", code] for code in ("GRC", "ITA", "SWE", "THA")),
    ]


def test_format_1_gains_the_source_of_each_recipe(stored):
    assert set(stored.recipes["country_from"]) == {"title"}
    assert stored.recipes["source"].nunique() == 1


def test_format_2_opens_with_its_provenance():
    stored = load_dataset(SECOND)
    assert stored.fingerprint == json.loads((SECOND / "fusionbench.json").read_text())["fingerprint"]
    found = stored.recipes.groupby(["source", "country_from"]).size().to_dict()
    assert found == {("board.mmf", "label"): 1, ("board.mmf", "title"): 3, ("site.jsonl", "title"): 4}


@pytest.mark.parametrize(
    ("table", "column", "value"),
    [("recipes", "source", "x"), ("recipes", "country_from", "given"), ("dishes", "reference_ingredients", [["x"]])],
)
def test_an_edit_to_a_column_outside_the_fingerprint_is_refused(tmp_path, table, column, value):
    path = shutil.copytree(SECOND, tmp_path / "dataset") / f"{table}.parquet"
    pd.read_parquet(path).assign(**{column: value}).to_parquet(path)
    with pytest.raises(FusionbenchError, match=column):
        load_dataset(path.parent)


def flips(folder, names, count):
    """Flips one bit of one file at a time, and puts it back."""
    rng = random.Random(0)
    for name in names:
        whole = (folder / name).read_bytes()
        for _ in range(count):
            damaged = bytearray(whole)
            damaged[rng.randrange(len(whole))] ^= 1 << rng.randrange(8)
            (folder / name).write_bytes(damaged)
            yield name
        (folder / name).write_bytes(whole)


def assert_same(found, expected):
    assert found.fingerprint == expected.fingerprint
    for table in ("dishes", "recipes", "distances"):
        pd.testing.assert_frame_equal(getattr(found, table), getattr(expected, table))


def test_a_flipped_bit_in_a_folder_is_refused_or_changes_no_row(tmp_path):
    folder = shutil.copytree(SECOND, tmp_path / "dataset")
    expected, refused = load_dataset(folder), 0
    for _ in flips(folder, ["dishes.parquet", "recipes.parquet", "distances.parquet"], 25):
        try:
            assert_same(load_dataset(folder), expected)
        except FusionbenchError:
            refused += 1
    assert refused > 20


def test_every_flipped_bit_in_the_cache_leads_to_a_new_build(stored, tmp_path, monkeypatch):
    monkeypatch.setenv("FUSIONBENCH_CACHE", str(tmp_path))
    builds = []

    def load():
        return cached("key", lambda: builds.append(1) or stored)

    load()
    for number, _ in enumerate(flips(tmp_path / "datasets" / "key", ["fusionbench.json", "recipes.parquet"], 5), 2):
        assert_same(load(), stored)
        assert len(builds) == number
    assert_same(load(), stored)
    assert len(builds) == 11


def test_the_sample_comes_back_from_a_folder_unchanged_and_still_labelled(sample_dataset, tmp_path):
    write_dataset(sample_dataset, tmp_path)
    back = load_dataset(str(tmp_path))
    assert (back.name, back.model_written, back.sources) == ("sample", True, sample_dataset.sources)
    for table in ("dishes", "recipes", "distances"):
        pd.testing.assert_frame_equal(getattr(back, table), getattr(sample_dataset, table))


def test_the_fingerprint_ignores_order_derived_columns_and_float_noise(stored):
    dishes = stored.dishes.assign(reference_ingredients=None).iloc[::-1]
    recipes = stored.recipes.drop(columns="lemmas").sample(frac=1, random_state=0)
    distances = stored.distances.assign(geographic=np.nextafter(stored.distances["geographic"], -1))
    assert fingerprint(dishes, recipes, distances) == stored.fingerprint


@pytest.mark.parametrize(
    ("table", "column", "value"),
    [
        *(("dishes", column, "x") for column in ("dish_id", "name", "aliases", "origin")),
        *(("recipes", column, "x") for column in ("recipe_id", "role", "country", "title", "ingredients")),
        *(("recipes", column, "x") for column in ("dish_id", "instructions")),
        *(("distances", column, 0.123) for column in ("inglehart_welzel", "geographic", "linguistic", "religious")),
    ],
)
def test_any_change_of_content_changes_the_fingerprint(stored, table, column, value):
    tables = {name: getattr(stored, name).copy() for name in ("dishes", "recipes", "distances")}
    tables[table].loc[0, column] = value
    assert fingerprint(**tables) != stored.fingerprint


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: edit_recipes(folder, lambda table: table.iloc[1:]), "content of .* has changed"),
        (lambda folder: edit_recipes(folder, lambda table: table.assign(lemmas=table["ingredients"])), "lemmas"),
        (lambda folder: edit_recipes(folder, lambda table: table.drop(columns="role")), "no column 'role'"),
        (lambda folder: (folder / "dishes.parquet").write_bytes(b"PAR1"), "cut off"),
        (lambda folder: (folder / "distances.parquet").unlink(), "missing"),
        (lambda folder: (folder / "fusionbench.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "fusionbench.json").unlink(), "not a built dataset"),
        (lambda folder: edit_manifest(folder, format_version=3), "needs a newer fusionbench"),
    ],
)
def test_a_changed_or_newer_folder_is_refused(folder, spoil, message):
    spoil(folder)
    with pytest.raises(FusionbenchError, match=message):
        load_dataset(folder)


def test_rows_saved_in_another_order_read_the_same(stored, folder):
    edit_recipes(folder, lambda table: table.iloc[::-1])
    pd.testing.assert_frame_equal(load_dataset(folder).recipes, stored.recipes)


def test_lemmas_of_another_lemmatiser_are_made_afresh(folder):
    edit_recipes(folder, lambda table: table.assign(lemmas=table["ingredients"]))
    edit_manifest(folder, lemmatizer="another-1.0")
    assert all("chop" in lemmas for lemmas in load_dataset(folder).recipes["lemmas"])


def test_a_folder_wins_over_a_hub_id_of_the_same_spelling(tmp_path, monkeypatch):
    shutil.copytree(FIXTURE, tmp_path / "owner" / "name")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fusionbench.dataset.load.pull", pytest.fail)
    assert load_dataset("owner/name").name == "made-up"


def test_a_second_build_replaces_the_first_and_no_other_file(stored, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_dataset(stored, tmp_path, add_prompts)
    write_dataset(replace(stored, name="second"), tmp_path)
    assert load_dataset(tmp_path).name == "second"
    assert contents(tmp_path)["notes.txt"] == b"mine"
    assert "prompts.parquet" not in contents(tmp_path)


@pytest.mark.parametrize("name", ["README.md", "recipes.parquet", "prompts.parquet", "fusionbench.json"])
def test_someone_elses_file_of_the_same_name_is_never_replaced(stored, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FusionbenchError, match=name):
        write_dataset(stored, tmp_path, add_prompts)
    assert contents(tmp_path) == {name: b"mine"}


def test_an_edited_card_is_never_replaced(stored, folder):
    (folder / "README.md").write_text("My own card")
    with pytest.raises(FusionbenchError, match="was edited"):
        write_dataset(stored, folder)


def test_a_full_disk_leaves_the_earlier_build_whole(stored, folder, full_disk, capsys):
    before = contents(folder)
    with pytest.raises(FusionbenchError, match="Could not write"), full_disk():
        write_dataset(replace(stored, name="second"), folder, add_prompts)
    assert contents(folder) == before

import gzip
import json
import math
import random

import pandas as pd
import pytest
from typer.testing import CliRunner

from fusionbench import text
from fusionbench.cli import app
from fusionbench.dataset import load_dataset
from fusionbench.dataset.corpora import table_corpus
from fusionbench.dataset.load import build_dataset
from fusionbench.dataset.recipes import lines
from fusionbench.errors import FusionbenchError
from tests.dataset import made_up


@pytest.fixture
def table(offline, tmp_path):
    return made_up.write_csv(tmp_path / "My recipes.csv", made_up.corpus())


def data(*arguments):
    return CliRunner().invoke(app, ["data", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_command_writes_every_config_and_ends_with_its_account(table, tmp_path):
    told = data("build", table, "--out", tmp_path / "out")
    dataset = load_dataset(tmp_path / "out")
    for line in ("31  recipes read", "3  dropped: title names no country", "20  recipes kept", dataset.fingerprint):
        assert line in told
    assert len(pd.read_parquet(tmp_path / "out" / "prompts.parquet")) == 44 * len(dataset.cells)
    assert dataset.name == "My-recipes"
    assert "## The humans' baseline" in (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    assert str(tmp_path) not in (tmp_path / "out" / "fusionbench.json").read_text()


def test_distances_run_from_the_origin_and_are_null_where_unknown(table):
    distances = build_dataset([str(table)]).distances.set_index(["origin", "country"])
    assert distances.loc[("ITA", "SWE")].tolist() == [5, pytest.approx(1977, rel=0.01), 7.5, 0.4]
    assert distances.loc[("ITA", "ITA"), "religious"] == 0.1
    assert math.isnan(distances.loc[("SWE", "ITA"), "linguistic"])


def test_each_distinct_recipe_is_lemmatised_once(table, monkeypatch):
    seen, lemmatize = [], text.lemmatize
    monkeypatch.setattr(text, "lemmatize", lambda texts: seen.extend(texts) or lemmatize(texts))
    recipes = build_dataset([str(table)]).recipes
    assert (len(recipes), len(seen)) == (36, 20)
    assert recipes["lemmas"].tolist() == lemmatize(recipes["instructions"].tolist())


def test_shuffled_rows_other_formats_and_a_second_build_give_one_fingerprint(table, tmp_path):
    recipes = made_up.corpus()
    random.Random(0).shuffle(recipes)
    frame = pd.DataFrame(recipes).rename(columns={"directions": "Instructions", "title": "TITLE"})
    frame.to_parquet(tmp_path / "a.parquet")
    pd.read_parquet(tmp_path / "a.parquet").to_csv(tmp_path / "numpy.csv")
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, recipes)).encode()))
    made_up.write_csv(tmp_path / "python.tsv", recipes, str, "\t")
    typed = made_up.write_csv(tmp_path / "typed.csv", recipes, "\n".join, ";")
    typed.write_bytes(b"\xef\xbb\xbfOur recipes;;\r\n\r\n" + typed.read_bytes() + b";;\r\n")
    names = [table.name, table.name, "a.parquet", "numpy.csv", "a.jsonl.gz", "python.tsv", "typed.csv"]
    found = {name: build_dataset([str(tmp_path / name)]).fingerprint for name in names}
    assert found == dict.fromkeys(names, load_dataset("open").fingerprint)


def test_only_the_real_thing_bears_a_reserved_name(table, tmp_path):
    (tmp_path / "dishes.csv").write_text("name,origin\nmeatballs,Sweden\n")
    custom = build_dataset(["open"], tmp_path / "dishes.csv")
    assert (custom.name, custom.dishes["dish_id"].tolist()) == ("open-custom", ["meatballs-swe"])
    assert build_dataset(["open"]).name == "open"
    assert build_dataset([str(table.rename(tmp_path / "Sample.csv"))]).name == "Sample-custom"
    for name in ("GlobalFusion", "owner/name"):
        with pytest.raises(FusionbenchError, match="--name"):
            build_dataset(["open"], name=name)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "title,ingredients\nThai Pie,rice\n", "no column 'directions'"),
        ("a.csv", 'title,ingredients,directions\nThai Pie,rice,"Cook the', "cut off"),
        ("a.csv", "title,ingredients,directions\nPie,rice,Cook\n", "(?s)No dish in a.csv.*names no country"),
        ("a.docx", "Recipes", "a table of recipes"),
        ("a.csv", None, "does not exist"),
    ],
)
def test_a_faulty_source_gives_one_message_and_no_folder(offline, tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(FusionbenchError, match=message):
        data("build", tmp_path / name, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_catalogue_is_not_silently_ignored_for_fixed_dishes(tmp_path):
    with pytest.raises(FusionbenchError, match="Leave --dishes out"):
        build_dataset(["sample"], tmp_path / "dishes.csv")


def test_an_unusable_destination_is_refused_before_the_source_is_read(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(FusionbenchError, match="was not written by fusionbench"):
        data("build", tmp_path / "absent.csv", "--out", tmp_path)
    with pytest.raises(FusionbenchError, match="not a folder that you can write to"):
        data("build", tmp_path / "absent.csv", "--out", tmp_path / "README.md" / "out")


def test_recipenlg_is_recognised_and_carries_its_terms(offline, shared_data):
    corpus = table_corpus(shared_data / "recipenlg_sample.csv")
    assert "non-commercial" in corpus.source.terms
    expected = pd.read_csv(shared_data / "recipenlg_sample.csv")["ingredients"].map(json.loads).map(len)
    assert [len(lines(row.ingredients)) for row in corpus.rows] == expected.tolist()

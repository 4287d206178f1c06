import dataclasses

import pandas as pd
import pytest

from fusionbench import FusionbenchError
from fusionbench.countries import COUNTRIES
from fusionbench.prompts import KEY, Subset, Variant, keys, prompt_keys, prompt_table


def sliced(dataset, base, *names, **named):
    return str(Subset(base).sliced(dataset, *names, **named))


def cell_set(name):
    return str(Subset.parse(name).cells)


@pytest.fixture
def track(sample_dataset, monkeypatch):
    """An open track of the sample's cells."""
    chosen = prompt_keys(sample_dataset, 1).iloc[::-3].reset_index(drop=True)
    listed = keys._listed
    monkeypatch.setattr(keys, "_listed", lambda track: chosen if track == "open" else listed(track))
    return chosen


def test_a_slice_has_one_name_however_it_is_typed(sample_dataset):
    typed = ["jamaica, French", ["FRA", "Jamaican "], "FR;JM,", ["France,JAM", "france"]]
    assert {sliced(sample_dataset, "lite", countries=names) for names in typed} == {"lite+countries=FRA,JAM"}
    assert sliced(sample_dataset, "lite", countries="Korea, Republic of") == "lite+countries=KOR"
    assert sliced(sample_dataset, "full") == "full"


def test_a_slice_keeps_the_tasks_own_prompts_in_order(sample_dataset):
    lite = Subset.parse("lite").keys(sample_dataset).merge(sample_dataset.dishes)
    asian = lite["country"].map(lambda code: COUNTRIES[code].region.lower() == "asia")
    wanted = lite[(asian | (lite["country"] == "JAM")) & lite["name"].isin(["couscous", "fried rice"])]
    name = sliced(sample_dataset, "lite", "Jamaica", "ASIA", "Fried  Rice, couscous")
    assert 1 < len(wanted) < 12
    assert Subset.parse(name).keys(sample_dataset).to_numpy().tolist() == wanted[KEY].to_numpy().tolist()
    assert Subset.parse(name).prompts_left(sample_dataset, wanted) == 0
    assert Subset.parse(name).prompts_left(sample_dataset, wanted.head(1)) == len(wanted) - 1
    assert Subset.parse(name).prompts_left(sample_dataset, wanted.tail(1)) is None
    assert lite[Subset.parse(name).cells.holds(sample_dataset, lite)].equals(wanted)


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"countries": "Jamaicca"}, "Did you mean 'Jamaica'"),
        ({"countries": "Asia"}, "It is a region"),
        ({"regions": "Atlantis"}, "The regions are"),
        ({"dishes": "cuscous"}, "Did you mean 'couscous'"),
        ({"dishes": " , "}, "`dishes` is empty"),
        ({"countries": "Tuvalu"}, "no prompt with countries=TUV"),
    ],
)
def test_a_faulty_slice_is_named(sample_dataset, chosen, cause):
    with pytest.raises(FusionbenchError, match=cause):
        sliced(sample_dataset, "lite", **chosen)


def test_a_country_without_prompts_is_named_beside_those_that_have_some(sample_dataset, capsys):
    sliced(sample_dataset, "lite", countries="Tuvalu,Jamaica")
    assert "no prompt for Tuvalu." in capsys.readouterr().err


def test_subsets_that_ask_about_the_same_cells_share_their_humans():
    assert {cell_set(name) for name in ["full", "lite", "lite-3", "variant-plain_new", "unknown", "all"]} == {"all"}
    assert cell_set("open+regions=asia") == "open+regions=asia"
    assert cell_set("dev") == "dev"
    assert cell_set("lite+countries=FRA") == "all+countries=FRA"


def test_the_open_track_is_its_files_rows_in_order(sample_dataset, track):
    pd.testing.assert_frame_equal(Subset.parse("open").keys(sample_dataset), track)
    assert Subset.covered_by(sample_dataset, track.sample(frac=1, random_state=0)) == Subset("open")
    assert Subset.covered_by(sample_dataset, track.head(5)) == Subset("unknown")
    assert Subset("open").holds(sample_dataset, sample_dataset.cells).sum() == len(track)
    assert prompt_table(sample_dataset)["tasks"].str.contains("fusion_culture_open").sum() == len(track)


def test_own_variants_are_dealt_to_the_open_tracks_dishes_in_turn(sample_dataset, track):
    asked = Subset.parse("open").keys(sample_dataset, [Variant(name, name, "", None) for name in "abc"])
    assert asked[["dish_id", "country"]].equals(track[["dish_id", "country"]])
    assert "".join(asked.drop_duplicates(["dish_id", "variant"])["variant"]) == "abcabcab"


def test_the_open_track_on_another_dataset_says_what_to_run(sample_dataset):
    with pytest.raises(FusionbenchError, match="fusion_culture_lite on mine"):
        Subset("open").keys(dataclasses.replace(sample_dataset, name="mine"))

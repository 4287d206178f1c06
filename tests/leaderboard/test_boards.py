from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from fusionbench.countries import DISTANCES
from fusionbench.dataset import pinned_fingerprints
from fusionbench.leaderboard.boards import flags, make_boards, weakest_region
from fusionbench.leaderboard.folder import checked_entries
from fusionbench.leaderboard.verify import checked_entry
from fusionbench.metrics import METRICS
from tests.leaderboard.field import OPEN2, by_family, field, people, scored
from tests.runs.made_up import DATASET, entry, filed, scores

FORMATS = Path(__file__).parents[1] / "fixtures/formats"


def test_models_are_ranked_by_fusion_score_whatever_their_culture_r_or_their_valid_share():
    board = make_boards(field())[0]
    assert [(row.label, row.standing) for row in board.models] == [
        ("org/strong-70B-Instruct", "1"),
        ("lab/average-7b (dtype=bfloat16)", "2 (could be 2–3)"),
        ("lab/average-7b", "3 (could be 2–3)"),
        ("lab/word-salad-360M-Instruct", "4"),
        ("lab/refuser", "5"),
    ]
    strong, *_, salad, refuser = (row.entry for row in board.models)
    assert salad.culture_r > strong.culture_r and refuser.valid_rate < 0.8
    assert [row.place for row in board.humans + board.probes] == [None] * 3


@pytest.mark.parametrize(("score", "clear"), [(0.204, False), (0.23, True)])
def test_two_models_are_told_apart_as_a_paired_t_test_of_their_families_would(score, clear):
    [board] = make_boards([scored("worse", 0.2, 1), scored("better", score, 2)])
    test = stats.ttest_rel(by_family(score, 2), by_family(0.2, 1))
    low, high = test.confidence_interval()
    assert (test.pvalue < 0.05) == clear
    assert [row.rank_range for row in board.models] == ([(1, 1), (2, 2)] if clear else [(1, 2), (1, 2)])
    assert board.headline == ("better is the best of 2 models." if clear else "better leads 2 models, but not clearly.")
    assert f"{score - 0.2:.3f} above that of worse (95% interval {low:.3f} to {high:.3f})." in board.certainty
    assert ("cannot tell it from 1 other model" in board.certainty) != clear


def test_a_lone_model_is_not_called_the_best():
    assert make_boards([scored("alone")])[0].headline == "alone is the one model so far."


def test_the_tracks_come_first_and_each_board_has_the_humans_of_its_own_cells(tmp_path):
    fusion = DATASET.model_copy(update={"name": "globalfusion", "fingerprint": "cd" * 32})
    wider = {"humans": scores(0, 0.3, countries=9), "subset": "lite"}
    more = [
        *(scored(f"lite-{n}", table=scores(20 + n, countries=9), **wider) for n in range(2)),
        people(table=wider["humans"], **(wider | {"subset": "all"})),
        scored("replica", seed=30, dataset=fusion, subset="full", decoding="paper"),
        scored("sliced", seed=31, subset="open+regions=asia"),
    ]
    boards = make_boards(checked_entries(filed(tmp_path, *more, *field())).values())
    assert [(board.title, len(board.models), len(board.humans), len(board.probes)) for board in boards] == [
        ("Open track", 5, 1, 2),
        ("Paper track", 1, 0, 0),
        ("open2, lite task, sampled decoding", 2, 1, 0),
        ("open2, open task, sampled decoding, only regions=asia", 1, 0, 0),
        ("open2, open task, sampled decoding, system prompt aaaa1111", 1, 1, 2),
        ("open2, open task, sampled decoding, system prompt bbbb2222", 1, 1, 2),
    ]
    assert boards[0].humans[0].entry.culture_r != boards[2].humans[0].entry.culture_r


@pytest.mark.parametrize("copy_score", [0.1, 0.4], ids=["copy last", "copy first"])
@pytest.mark.parametrize("track", ["open", "paper"])
def test_an_entry_made_on_a_hub_copy_is_ranked_beside_one_from_the_local_build(track, copy_score):
    fingerprint = pinned_fingerprints()["globalfusion"] or "cd" * 32
    paper = DATASET.model_copy(update={"name": "globalfusion", "fingerprint": fingerprint})
    local, task = (OPEN2, {}) if track == "open" else (paper, {"subset": "full", "decoding": "paper"})
    copy = local.model_copy(update={"name": "someone/copy", "revision": "f00"})
    [board] = make_boards([scored("local", dataset=local, **task), scored("copy", copy_score, 2, dataset=copy, **task)])
    assert (board.track, [row.place for row in board.models]) == (track, [1, 2])


def test_another_content_under_the_name_open2_is_no_track():
    [board] = make_boards([scored(dataset=OPEN2.model_copy(update={"fingerprint": "ef" * 32}))])
    assert (board.track, board.title) == (None, "open2, open task, sampled decoding")


def test_boards_whose_titles_would_be_equal_add_what_differs():
    boards = make_boards([scored(subset="lite", prompts=prompts) for prompts in ("aaaa", "bbbb")])
    assert [board.title.rpartition(", ")[2] for board in boards] == ["prompts aaaa", "prompts bbbb"]


def test_seeds_reasoning_and_a_providers_temperature_share_the_open_track():
    api = scored("api", seed=3, decoding="sampled+temperature=provider")
    thinker = scored("thinker", seed=4, decoding="sampled+reasoning=4000")
    [board] = make_boards([scored().sealed(seed=1), scored(seed=2).sealed(seed=2), api, thinker])
    assert board.track == "open"
    assert {row.label for row in board.models} == {"org/model (seed=1)", "org/model (seed=2)", "api", "thinker"}


def test_runs_of_one_model_are_told_apart_by_what_differs():
    rows = [scored(revision="aaa"), scored(seed=2, revision="bbb"), scored(seed=3, revision="bbb", chat_template=False)]
    assert {row.detail for row in make_boards(rows)[0].models} == {
        "chat template, revision=aaa",
        "chat template, revision=bbb",
        "no chat template, revision=bbb",
    }


def test_an_entry_of_an_earlier_task_version_is_listed_without_a_rank_on_a_board_of_its_own():
    earlier = [checked_entry(FORMATS / f"entry-v{version}/entry.json") for version in (2, 1)]
    current, *boards = make_boards([*earlier, scored()])
    assert (current.track, current.note) == ("open", "")
    for version, stored, board in zip((2, 1), earlier, boards, strict=True):
        assert [(row.entry, row.place) for row in board.models] == [(stored, None)]
        assert board.title.endswith(f"task version {version}") and f"task version {version}" in board.note
        assert (board.track, board.lacks_references) == (None, False)


def test_the_weakest_region_has_an_interval_and_a_row_of_zeros_has_none():
    assert field()[0].fusion_by_region["Oceania"].value == 0
    assert [weakest_region(field()[place]) for place in (0, 7)] == ["Africa", None]
    regions = field()[0].fusion_by_region
    assert weakest_region(field()[0].sealed(fusion_by_region=regions | {"Europe": regions["Africa"]})) is None


def flagged(table):
    return {flag.name for flag in flags(entry(table=table))}


def test_a_model_like_the_humans_has_no_flag():
    assert flagged(scores(1, 0.3)) == set()


def test_a_faint_steady_change_is_r_without_slope():
    table = scores(1, 1.0)
    table[list(METRICS)] /= 100
    assert flagged(table) == {"r without slope"}


@pytest.mark.parametrize("sign", [1, -1])
def test_length_that_follows_distance_is_flagged_in_both_directions(sign):
    table = scores(1, 0.0)
    table["length"] = (100 + sign * 10 * table["geographic"]).round().astype(int)
    assert flagged(table) == {"length follows distance"}
    foreign = table[~table["home"]].assign(log=np.log(table["length"]))
    columns = foreign[["log", *DISTANCES]]
    centred = columns - columns.groupby(foreign["dish_id"]).transform("mean")
    assert entry(table=table).length_r.value == pytest.approx(centred.corr()["log"][list(DISTANCES)].mean())


def test_a_metric_with_one_value_is_flagged():
    assert flagged(scores(1).assign(difference=1.0)) == {"saturated"}

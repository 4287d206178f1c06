"""The files that `leaderboard build` and `show` write."""

import csv
import html
import json
import re

import pytest

from fusionbench import FusionbenchError
from tests.kitchen import command
from tests.leaderboard.field import built, field, scored
from tests.runs.made_up import edit, filed, scores, usual

STRANGE = ["<img src=x onerror=alert(1)>", "../../outside", "/etc/name\\..\\CON", '=HYPERLINK("x") | [a](b) $x^$']


def table(site):
    with (site / "leaderboard.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def boards(site):
    return json.loads((site / "leaderboard.json").read_text(encoding="utf-8"))["boards"]


def test_json_and_csv_hold_each_boards_rows_and_lead_to_checkable_entries(site):
    rows, flat, strong = [row for board in boards(site) for row in board["rows"]], table(site), field()[0]
    assert [(board["track"], len(board["rows"])) for board in boards(site)] == [("open", 8), (None, 4), (None, 4)]
    fusion = ["fusion_score" + ending for ending in ("", "_stderr", "_low", "_high")]
    for name in (*fusion, "cuisine_match", "dish_match", "culture_r", "cuisine_shift_low", "dish_kept", "copied_rate"):
        assert [row[name] for row in rows] == [float(row[name]) for row in flat]
        assert rows[0][name] == getattr(strong, name)
    assert (rows[0]["fusion_score_africa"], rows[0]["weakest_region"]) == (pytest.approx(0.39 / 2), "Africa")
    assert boards(site)[0]["humans_fusion_score"] == float(flat[0]["humans_fusion_score"]) == pytest.approx(0.3)
    assert [(row["rank"], row["worst_rank"]) for row in rows[:6]] == [
        (1, 1),
        (2, 3),
        (2, 3),
        (4, 4),
        (5, 5),
        (None,) * 2,
    ]
    assert [row["rank"] for row in flat[:6]] == ["1", "2", "2", "4", "5", ""]
    assert [row["place"] for row in flat[:6]] == ["1", "2", "3", "4", "5", ""]
    assert [row["run_by"] for row in rows[:6]] == ["maintainers", *["submitter"] * 4, None]
    assert all((site / row[link]).is_file() for row in rows for link in ("page", "entry"))
    assert "10 entries pass" in command("leaderboard", "check", site / "data")


def test_the_csv_tells_two_precisions_and_two_system_prompts_apart(site):
    assert len({row["label"] for row in table(site) if row["model"] == "lab/average-7b"}) == 2
    assert len({row["title"] for row in table(site)}) == 3


def test_show_prints_and_draws_models_and_people_and_lists_probes_only_when_asked(site, tmp_path):
    board = site.parents[1] / "board"
    printed = command("leaderboard", "show", board, "--plot", tmp_path / "board.svg")
    assert "org/strong-70B-Instruct is the best of 5 models." in printed
    assert re.search(r"\| 1 +\| org/strong-70B-Instruct +\| 0.390 \[0.\d+, 0.\d+\] .* Africa +\| maintainers", printed)
    assert re.search(r"\| 2 \(could be 2–3\) +\| lab/average-7b \(dtype=bfloat16\) .* submitter", printed)
    assert "quantised (Q4_K_M)" in html.unescape(printed)
    drawn = (tmp_path / "board.svg").read_text()
    assert all(label in drawn for label in ("Open track", "fusion_score", "culture_r", "org/strong", "people"))
    assert "copied reference" not in printed + drawn
    listed = command("leaderboard", "show", board, "--probes", "--board", boards(site)[1]["board"])
    assert "probe: copied reference" in listed and "Open track" not in listed


def test_a_score_that_rests_on_too_few_dishes_for_an_interval_says_so(tmp_path):
    table = scores(1)
    table.loc[~table["family"].isin(table["family"].unique()[:4]), "status"] = "too_short"
    site = built(tmp_path, scored("weak", table=table))
    printed = command("leaderboard", "show", tmp_path / "board", "--plot", tmp_path / "board.svg")
    assert re.search(r"\| -?0.\d+ \(no interval\)", printed)
    assert "A hollow dot rests on" in (tmp_path / "board.svg").read_text()
    assert "(no interval)" in (site / "index.html").read_text()
    assert "rests on 4. That is too few" in next(site.glob("models/*.html")).read_text()


def test_strange_names_write_nothing_outside_and_stay_text_in_tables(tmp_path):
    site = built(tmp_path, *(scored(name, seed=n + 1) for n, name in enumerate(STRANGE)))
    assert {path.name for path in tmp_path.iterdir()} == {"board", "deep"}
    assert list((tmp_path / "deep").iterdir()) == [site]
    assert len(list((site / "models").iterdir())) == len(STRANGE)
    for column in ("model", "label"):
        assert "'" + STRANGE[3] in [row[column] for row in table(site)]
    printed = command("leaderboard", "show", tmp_path / "board", "--plot", tmp_path / "plot.svg")
    assert len({line.count("|") for line in printed.splitlines() if line.startswith("|")}) == 1
    assert "<" not in printed and "[a]" not in printed
    assert "<svg" in (tmp_path / "plot.svg").read_text()


def test_the_site_links_to_its_repository_but_to_no_script(site, tmp_path):
    command("leaderboard", "build", site / "data", "--out", tmp_path, "--repository", "https://example.org/board")
    assert 'href="https://example.org/board"' in (tmp_path / "index.html").read_text()
    with pytest.raises(FusionbenchError, match="must start with https"):
        command("leaderboard", "build", site / "data", "--out", tmp_path, "--repository", "javascript:alert(1)")


def test_building_again_drops_old_pages_and_keeps_other_files(tmp_path):
    site = built(tmp_path, *field()[:2])
    for name in ("CNAME", "README.md", "models/mine.html"):
        (site / name).write_text("mine")
    (tmp_path / "board/entries/1.json").unlink()
    built(tmp_path)
    assert {path.stem for path in (site / "models").iterdir()} == {field()[0].slug, "mine"}
    assert (site / "CNAME").read_text() == (site / "README.md").read_text() == "mine"


def test_someone_elses_site_and_an_altered_entry_stop_the_build(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(FusionbenchError, match="not part of a site that fusionbench built"):
        command("leaderboard", "build", filed(tmp_path / "board", usual()), "--out", tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
    edit(tmp_path / "board/entries/0.json", culture_r=0.9)
    with pytest.raises(FusionbenchError, match="altered"):
        built(tmp_path)
    assert not (tmp_path / "deep").exists()


def test_an_empty_leaderboard_says_how_to_start(tmp_path):
    (tmp_path / "board").mkdir()
    assert "There are no entries yet" in (built(tmp_path) / "index.html").read_text()

"""From a run folder to a checked row, through the commands."""

import shlex
import shutil

import pytest

from fusionbench import FusionbenchError
from fusionbench.leaderboard import reproduce
from fusionbench.leaderboard.folder import boards_of, checked_entries
from fusionbench.leaderboard.probes import PROBES
from fusionbench.prompts import Subset
from fusionbench.runs import DatasetRef, RunInfo, read_entry, save_entry
from fusionbench.runs.score import save_and_score
from tests.kitchen import command
from tests.leaderboard.field import field, scored
from tests.runs.made_up import edit, filed


@pytest.fixture(scope="module")
def runs(kitchen, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    kitchen.run(folder / "first")
    kitchen.run(folder / "second", kitchen.answers(seed=1))
    return folder


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "leaderboard"


def test_two_commands_lead_from_a_run_to_a_row(runs, board):
    command("leaderboard", "add", runs / "first")
    command("leaderboard", "build", "--out", "site")
    assert "org/cook" in (board.parent / "site/index.html").read_text()
    assert "1 entry passes: 0 rescored, 1 self-reported" in command("leaderboard", "check")


def test_add_names_the_board_that_a_run_joined_and_says_when_that_is_no_track(board, tmp_path):
    filed(board, *field()[:8])
    for name, one in {"track": scored("new", 0.2, 20), "own": scored("new", 0.2, 21, decoding="plain")}.items():
        save_entry(tmp_path / name, one)
    said = " ".join(command("leaderboard", "add", "track").split())
    assert "new is on the board “Open track”" in said and "at rank 4 of 6." in said
    assert "Experiments" not in said and "lacks" not in said
    said = " ".join(command("leaderboard", "add", "own").split())
    assert "new is on the board “open2, open task, plain decoding”" in said and "under Experiments" in said


def test_the_advised_command_puts_people_and_the_probes_on_a_slices_board(kitchen, board, tmp_path, monkeypatch):
    monkeypatch.setattr("fusionbench.leaderboard.probes.PROBES", {"constant answer": PROBES["constant answer"]})
    asked = Subset("lite").sliced(kitchen.dataset, regions="Asia")
    answers = kitchen.answers()
    kitchen.run(tmp_path / "asia", answers[asked.holds(kitchen.dataset, answers)], subset=str(asked))
    said = command("leaderboard", "add", tmp_path / "asia")
    advised = said[said.index("fusionbench leaderboard probes") : said.index("Next:")].strip()
    words = shlex.split(advised.replace("\\\n", ""))
    command(*(kitchen.folder if word == "DATASET" else word for word in words[1:]))
    [joined] = boards_of(board, checked_entries(board))
    assert [row.entry.kind for row in joined.rows] == ["model", "human", "probe"]
    assert [reproduce.command(row.entry) for row in joined.rows[1:]] == [advised] * 2


def test_only_the_maintainers_list_says_who_ran_a_model_and_only_of_those_very_answers(runs, board, tmp_path):
    def run_by(folder=board):
        return [row.run_by for one in boards_of(folder, checked_entries(folder)) for row in one.models]

    command("leaderboard", "add", runs / "first")
    assert run_by() == ["submitter"]
    command("leaderboard", "add", runs / "first", "--ours")
    assert run_by() == run_by(board / "entries") == ["maintainers"]
    [(path, ours)] = checked_entries(board).items()
    assert ours == read_entry(runs / "first/entry.json")
    (board / "ours.txt").write_text((board / "ours.txt").read_text(), "utf-8-sig", newline="\r\n")
    assert run_by() == ["maintainers"]

    save_entry(path, ours.sealed(model="another name"))
    assert run_by() == ["submitter"]
    save_entry(path, read_entry(runs / "second/entry.json"))
    assert run_by() == ["submitter"]


def test_adding_again_changes_nothing_and_another_result_needs_replace(runs, board):
    command("leaderboard", "add", runs / "first")
    before = checked_entries(board)
    assert "already filed" in command("leaderboard", "add", runs / "first" / "entry.json")
    with pytest.raises(FusionbenchError, match=r"doubled.*--replace"):
        command("leaderboard", "add", runs / "second")
    assert checked_entries(board) == before
    command("leaderboard", "add", runs / "second", "--replace")
    assert list(checked_entries(board).values()) == [read_entry(runs / "second/entry.json")]


def test_a_result_that_differs_by_rounding_is_already_filed(runs, board, tmp_path):
    command("leaderboard", "add", runs / "first")
    entry = read_entry(runs / "first/entry.json")
    save_entry(tmp_path / "again.json", entry.sealed(dish_match=entry.dish_match + 1e-12))
    assert "already filed" in command("leaderboard", "add", tmp_path / "again.json")
    assert list(checked_entries(board).values()) == [entry]


def test_one_refused_run_files_none(runs, board, kitchen, sample_dataset, tmp_path):
    kitchen.run(tmp_path / "limited", kitchen.answers().head(20))
    info = RunInfo(model="m", dataset=DatasetRef.of(sample_dataset, "sample"))
    save_and_score(tmp_path / "sample", sample_dataset, kitchen.answers(), info)
    save_entry(tmp_path / "renamed", read_entry(runs / "first/entry.json").sealed(model="mine"))
    for name, message in {"limited": "is limited", "sample": "sample", "renamed": "doubled", "no": "not a run"}.items():
        with pytest.raises(FusionbenchError, match=message):
            command("leaderboard", "add", runs / "first", tmp_path / name)
    assert not board.exists()


def test_a_full_run_files_and_rescores_its_lite_entry_too(kitchen, runs, board, tmp_path):
    table = kitchen.answers(variants_per_dish=None)
    lite = kitchen.answers()
    table["text"] = table.merge(lite, on=["dish_id", "country", "variant"], how="left")["text_y"].fillna(
        lite["text"][0]
    )
    kitchen.run(tmp_path / "full", table, subset="full")
    command("leaderboard", "add", tmp_path / "full")
    by_subset = {entry.subset: (path, entry) for path, entry in checked_entries(board).items()}
    alone = read_entry(runs / "first/entry.json")
    assert by_subset["lite"][1].sealed(date=alone.date) == alone
    by_subset["full"][0].unlink()
    assert "1 rescored, 0 self-reported" in command("leaderboard", "check", "--rescore", tmp_path / "full")


def test_rescoring_needs_only_the_generations_and_the_mark_cannot_be_brought_along(kitchen, runs, board, tmp_path):
    command("leaderboard", "add", runs / "first")
    shutil.copy(runs / "first/generations.parquet", tmp_path)
    command("leaderboard", "check", "--rescore", "generations.parquet", "--dataset", kitchen.folder)
    [(path, marked)] = checked_entries(board).items()
    assert marked.verification == "rescored"
    command("leaderboard", "add", path, "--dir", "other")
    assert [one.verification for one in checked_entries(tmp_path / "other").values()] == ["self-reported"]


def test_only_rescoring_catches_a_consistent_forgery(runs, board):
    honest = read_entry(runs / "first/entry.json")
    filed(board, read_entry(runs / "second/entry.json").sealed(generations_sha256=honest.generations_sha256))
    assert "1 entry passes" in command("leaderboard", "check")
    with pytest.raises(FusionbenchError, match=r"do not give its figures \(.* is "):
        command("leaderboard", "check", "--rescore", runs / "first")
    edit(filed(board, honest) / "entries/0.json", reseal=True, fidelity=0.99)
    with pytest.raises(FusionbenchError, match=r"fidelity is 0\.99"):
        command("leaderboard", "check", "--rescore", runs / "first")
    with pytest.raises(FusionbenchError, match="No entry has the hash"):
        command("leaderboard", "check", "--rescore", runs / "second")
    assert read_entry(board / "entries/0.json").verification == "self-reported"

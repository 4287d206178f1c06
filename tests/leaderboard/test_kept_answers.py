"""Answers that are filed with their entry: kept, scored again, and shown."""

import gzip
import json
import shlex
import shutil

import pytest
from bs4 import BeautifulSoup

from fusionbench import FusionbenchError
from fusionbench.leaderboard import reproduce
from fusionbench.leaderboard.folder import checked_entries, kept_answers_of
from fusionbench.leaderboard.probes import PROBES
from fusionbench.prompts import Prompts, answer_text
from fusionbench.runs import open_run, read_entry
from tests.browser import PHONE
from tests.kitchen import command
from tests.runs.made_up import edit

MARKUP = "</script><script>alert(1)</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def run(kitchen, tmp_path_factory):
    table = kitchen.answers().assign(finish_reason="stop", new_tokens=100)
    lifted = kitchen.dataset.recipes.iloc[0]
    texts = [answer_text(*lifted[["title", "ingredients", "instructions"]]), f"I'm sorry, I can't help. {MARKUP}"]
    table.loc[table.index[:2], "text"] = texts
    table.loc[table.index[2], "finish_reason"] = "length"
    return kitchen.run(tmp_path_factory.mktemp("run"), table, prompts=Prompts().hash(kitchen.dataset))


@pytest.fixture(scope="module")
def filed_once(run, tmp_path_factory):
    board = tmp_path_factory.mktemp("board")
    command("leaderboard", "add", run.folder, "--dir", board, "--keep-answers", "--into", "mine")
    return board


@pytest.fixture
def board(filed_once, tmp_path):
    return shutil.copytree(filed_once, tmp_path / "board")


@pytest.fixture
def check(board, kitchen):
    return lambda *options: " ".join(
        command("leaderboard", "check", board, "--dataset", kitchen.folder, *options).split()
    )


def kept(board):
    [path] = board.glob("answers/mine/*.jsonl.gz")
    return path


def rewrite(board, change):
    lines = [json.loads(line) for line in gzip.decompress(kept(board).read_bytes()).splitlines()]
    change(lines)
    kept(board).write_bytes(gzip.compress("".join(json.dumps(line) + "\n" for line in lines).encode()))


def test_check_scores_the_kept_answers_again_and_marks_only_when_asked(run, board, check):
    [(path, entry)] = checked_entries(board).items()
    assert path == board / "entries/mine" / f"{entry.slug}.json"
    before = path.read_bytes()
    assert f"Scored again, the {entry.answers} answers of org/cook give the figures" in check()
    assert path.read_bytes() == before
    assert "1 rescored, 0 self-reported" in check("--mark")
    assert read_entry(path) == entry.sealed(verification="rescored")
    assert str(run.folder.parent).encode() not in gzip.decompress(kept(board).read_bytes())


def test_answers_that_the_maintainers_keep_are_marked_as_rescored_at_once(run, board):
    command("leaderboard", "add", run.folder, "--dir", board, "--keep-answers", "--ours")
    assert list(checked_entries(board).values()) == [run.entry.sealed(verification="rescored")]
    assert kept(board).is_file()


def test_the_command_on_its_page_scores_the_kept_file_to_the_entrys_figures(run, board, kitchen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board.rename("leaderboard")
    command("leaderboard", "build", "--out", "site")
    page = (tmp_path / f"site/models/{run.entry.slug}.html").read_text(encoding="utf-8")
    typed = BeautifulSoup(page, "html.parser").find(id="rescore").get_text().replace("\\\n", "")
    command(*(kitchen.folder if word == "DATASET" else word for word in shlex.split(typed)[1:]))
    again = open_run(tmp_path / "RUN")
    assert again.generations().equals(run.generations())
    assert again.entry.sealed(date=run.entry.date) == run.entry


def test_the_probe_that_alters_a_models_answers_takes_kept_ones_and_its_command_names_them(
    run, board, kitchen, monkeypatch
):
    only = {name: probe for name, probe in PROBES.items() if probe.needs_model}
    monkeypatch.setattr("fusionbench.leaderboard.probes.PROBES", only)
    with pytest.raises(FusionbenchError, match="keeps no answers called other"):
        command("leaderboard", "probes", board, "--dataset", kitchen.folder, "--answers", "other")
    command("leaderboard", "probes", board, "--dataset", kitchen.folder, "--answers", kept(board))
    [probe] = [entry for entry in checked_entries(board).values() if entry.kind == "probe"]
    assert reproduce.command(probe).endswith(f"--answers {run.entry.slug}")
    assert kept_answers_of(board, run.entry.slug) == kept_answers_of(board, str(kept(board)))


def test_an_entry_that_its_answers_do_not_give_is_refused(board, check):
    edit(next(iter(checked_entries(board))), reseal=True, copied_rate=0.0)
    assert "have the hash that" in check("--skip-answers")
    with pytest.raises(FusionbenchError, match=r"do not give its figures \(copied_rate is 0,"):
        check()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines[5].update(text="Another."), "not the answers that its entry was made from"),
        (lambda lines: lines.pop(), "not the answers that its entry was made from"),
        (lambda lines: lines[5].pop("country"), r"damaged in line 6 \(country"),
        (lambda lines: lines[0].update(format=3, more=1), "needs a newer fusionbench"),
        (
            lambda lines: lines[5]["scored"].update(instructions="Better."),
            "answer 6 again gives another `instructions`",
        ),
        (lambda lines: [line["scored"]["scores"].update(newness=9.0) for line in lines], "another `scores`"),
    ],
    ids=["text", "one less", "field", "format", "scored part", "scores"],
)
def test_changed_answers_are_refused(board, check, change, message):
    rewrite(board, change)
    with pytest.raises(FusionbenchError, match=message):
        check()


def test_a_file_that_is_cut_off_too_large_or_without_an_entry_is_refused(board, check, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(FusionbenchError, match="holds over 10 answers"):
        patch.setattr("fusionbench.leaderboard.kept_answers.MAX_ANSWERS", 10)
        check()
    kept(board).write_bytes(kept(board).read_bytes()[:-20])
    with pytest.raises(FusionbenchError, match="cut off"):
        check()
    next(iter(checked_entries(board))).unlink()
    with pytest.raises(FusionbenchError, match="no entry has answers of this name"):
        check()


def test_answers_outlive_their_task_version_and_their_dataset(board, check, monkeypatch, tmp_path):
    monkeypatch.setattr("fusionbench.runs.signature.TASK_VERSION", 9)
    monkeypatch.setattr("fusionbench.leaderboard.verify.load_dataset", lambda name: pytest.fail(f"loaded {name}"))
    assert "only the release that made it can score them again" in check()
    command("leaderboard", "build", board, "--out", tmp_path / "site")
    assert len(list(tmp_path.glob("site/answers/*.html"))) == 1


def test_replacing_an_entry_takes_its_old_answers_and_their_page_away(run, board, kitchen, tmp_path):
    command("leaderboard", "build", board, "--out", tmp_path / "site")
    command("leaderboard", "add", run.folder, "--dir", board)
    assert kept(board).is_file()
    other = kitchen.run(tmp_path / "other", prompts=run.info.prompts)
    command("leaderboard", "add", other.folder, "--dir", board, "--replace")
    command("leaderboard", "build", board, "--out", tmp_path / "site")
    assert [path.parent.name for path in checked_entries(board)] == ["mine"]
    assert [*board.glob("answers/*/*"), *tmp_path.glob("site/answers/*")] == []


def test_answers_that_cannot_be_kept_file_nothing(run, kitchen, tmp_path, monkeypatch):
    def refused(folder, message, *options):
        with pytest.raises(FusionbenchError, match=message):
            command("leaderboard", "add", folder, "--dir", tmp_path / "board", "--keep-answers", *options)

    refused(kitchen.run(tmp_path / "probe", model="constant answer", kind="probe").folder, "not ours to publish")
    refused(shutil.copy(run.folder / "entry.json", tmp_path), "not a run folder")
    refused(run.folder, "`--into` must name a folder inside", "--into", "../elsewhere")
    with monkeypatch.context() as patch:
        patch.setattr("fusionbench.leaderboard.folder.MOST_COPIED", 0.01)
        refused(run.folder, "of them copy the dataset's recipes")
    monkeypatch.setattr("fusionbench.leaderboard.folder.MAX_ANSWERS", 10)
    refused(run.folder, "keeps up to 10")
    assert not (tmp_path / "board").exists()


def test_one_copy_among_a_few_valid_answers_is_kept(run, kitchen, tmp_path):
    table = run.generations()
    table.loc[~run.scores()["copied"].fillna(False) & (table.index % 8 > 0), "text"] = "Soup."
    weak = kitchen.run(tmp_path / "weak", table, prompts=run.info.prompts)
    assert weak.entry.copied_rate > 0.1
    assert "Kept its 48 answers" in command("leaderboard", "add", weak.folder, "--dir", tmp_path, "--keep-answers")


def test_the_site_shows_a_models_own_answers_and_no_recipe_of_the_dataset(run, board, kitchen, tmp_path, visit):
    site = tmp_path / "site"
    command("leaderboard", "build", board, "--out", site)
    published = "".join(path.read_text(encoding="utf-8") for path in site.rglob("*") if path.is_file())
    openings = [text[:60] for text in kitchen.dataset.recipes["instructions"]]
    assert openings[0] in "".join(run.generations()["text"])
    assert not any(json.dumps(opening, ensure_ascii=False)[1:-1] in published for opening in openings)

    seen = visit(site / "index.html", PHONE)
    page = seen.page
    page.get_by_role("link", name="Read its answers").click()
    assert page.locator("#count").inner_text() == f"{run.summary['answers']} answers"
    assert "The text of 1 answer is left out" in page.locator(".note").inner_text()
    page.get_by_role("link", name="Its scores").click()
    page.get_by_role("link", name="1 refusal").click()
    assert page.locator(".own .raw").inner_text().endswith(MARKUP)
    assert "Write a recipe for" in page.locator(".prompt").inner_text()
    assert not seen.scrolls_sideways()
    assert seen.problems == []

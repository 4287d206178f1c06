"""Both tracks from end to end, on made-up sources that loopback servers hold."""

import json
import re
import shlex
from pathlib import Path
from string import Template

import huggingface_hub
import pytest
import yaml

from fusionbench.dataset import load_dataset
from fusionbench.dataset.building import PAPER_COUNTS
from fusionbench.dataset.sources import pins
from fusionbench.errors import FusionbenchError
from fusionbench.hub.benchmark import eval_results
from fusionbench.hub.check import PAPER_TABLE_5, check_report
from fusionbench.locations import cache_dir
from fusionbench.metrics import MetricSettings
from fusionbench.runs import open_run, read_entry
from fusionbench.scoring import score_humans
from tests.dataset import made_up
from tests.dataset.hub_helpers import REPO, cli
from tests.harness.backends import lm_eval_command
from tests.mock_hub import mock_hub
from tests.test_workflows import job

TRACKS = {"open": ("open2", "fusion_culture_open"), "paper": ("globalfusion", "fusion_culture")}
HOMES = {"Pie": "italy", "Stew": "greece", "Soup": "sweden"}
RELEASE = {
    f"{name}_recipe_{n}.json": made_up.release_dish(name, home, countries=[*HOMES.values()], first=10 * n)
    for n, (name, home) in enumerate(HOMES.items())
}


@pytest.fixture
def served(both, tmp_path, monkeypatch):
    """Every source and a Hub on loopback, in an empty folder."""
    both.answers["globalfusion"] = made_up.zipped_as_explorer(RELEASE)
    monkeypatch.setitem(PAPER_COUNTS, "dishes", len(RELEASE))
    monkeypatch.chdir(tmp_path)
    with mock_hub(tmp_path / "hf") as both.hub:
        yield both


def list_track(monkeypatch, dataset):
    """Make the dataset's foreign cells the prompts of the open track and of the dev task."""
    foreign = dataset.cells.merge(dataset.dishes).query("country != origin")[["dish_id", "country"]]
    keys = foreign.assign(variant="plain_novel").reset_index(drop=True)
    monkeypatch.setattr("fusionbench.prompts.keys._listed", lambda track: keys)


@pytest.mark.parametrize("track", TRACKS)
def test_a_run_on_a_pulled_copy_is_ranked_beside_one_on_the_local_build(served, monkeypatch, tmp_path, track):
    name, task = TRACKS[track]
    # The made-up release has enough families for a score, so it stands in for either track's dataset.
    local = load_dataset("globalfusion")
    monkeypatch.setitem(pins().fingerprints, name, local.fingerprint)
    if track == "open":
        list_track(monkeypatch, local)
    cli("data", "publish", "globalfusion", REPO, "--benchmark")
    cli("run", "--model", "cook", "--label", "local", "--task", task, "--dataset", "globalfusion", "--out", "local")

    for folder in ("empty", "no-sources"):
        Path(folder).mkdir()
    Path("empty", "models").symlink_to(cache_dir() / "models")
    monkeypatch.setenv("FUSIONBENCH_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("FUSIONBENCH_SOURCES", str(tmp_path / "no-sources"))
    served.asked.clear()
    # Under a chat template the mock model gives other answers. The board would refuse the same ones twice.
    asked = ["--task", task, "--dataset", f"{REPO}@v1", "--apply_chat_template"]
    cli("run", "--model", "cook", "--label", "pulled", *asked, "--out", "pulled")
    assert served.asked == []

    Path("board").mkdir()
    for run in ("local", "pulled"):
        cli("leaderboard", "add", run, "--dir", "board")
    cli("leaderboard", "build", "board", "--out", "site")
    [board] = [one for one in json.loads(Path("site/leaderboard.json").read_text())["boards"] if one["track"] == track]
    assert sorted(row["model"] for row in board["rows"] if row["rank"]) == ["local", "pulled"]

    repo, entry = served.hub.repos[REPO], open_run("pulled").entry
    exported = yaml.safe_load(cli("leaderboard", "export", "pulled", "--dataset-id", REPO))
    [registered] = yaml.safe_load(repo.files["eval.yaml"])["tasks"]
    assert exported[0]["dataset"] == {"id": REPO, "task_id": registered["id"], "revision": repo.head}
    assert (registered["id"], exported[0]["value"]) == (task, pytest.approx(entry.fusion_score, abs=1e-6))


@pytest.mark.parametrize("case", job("real-data.yml")["strategy"]["matrix"]["include"], ids=lambda case: case["task"])
def test_the_workflows_commands_lead_from_the_downloads_to_the_lines_to_pin(served, monkeypatch, capsys, case):
    dataset = load_dataset(case["dataset"])
    if case["dataset"] == "open2":
        list_track(monkeypatch, dataset)
    values = {"DATASET": case["dataset"], "TASK": case["task"], "REPOSITORY": REPO, "MODEL": "--model cook"}
    scripts = "\n".join(step.get("run", "") for step in job("real-data.yml")["steps"])
    printed = []
    for line in re.findall(r"^(?:fusionbench|lm_eval) [^|\n]*", scripts, re.MULTILINE):
        program, *words = shlex.split(Template(line).substitute(values))
        capsys.readouterr()
        printed.append(cli(*words) if program == "fusionbench" else lm_eval_command(*words) or capsys.readouterr().out)
    built, checked, asked, published, pulled = printed
    assert dataset.fingerprint in built
    assert f"\n  {case['dataset']}: {dataset.fingerprint}\n" in checked
    assert re.search(rf"countries +\| {dataset.recipes['country'].nunique()} +\| 130", checked)
    assert "fusion_score" in asked
    assert (f"\ndefault: {REPO}@{served.hub.repos[REPO].head}\n" in published) == (case["dataset"] == "globalfusion")
    assert f"{dataset.fingerprint}, as published" in pulled


def test_the_check_sets_plain_correlations_beside_the_papers(sample_dataset):
    scores = score_humans(sample_dataset, MetricSettings(convention="released"))
    ours = scores["uniqueness"].corr(scores["geographic"])
    report = check_report(sample_dataset)
    [row] = [line for line in report.splitlines() if line.startswith("| uniqueness")]
    assert row.split("|")[3].strip() == f"{ours:.3f} (0.120)"
    assert "pinned for `sample`" in report


def test_our_copy_of_table_5_is_the_papers(shared_data):
    paper = (shared_data.parent / "papers" / "crossing-boundaries.txt").read_text(encoding="utf-8")
    rows = paper.partition("\nTable 5:")[2].split("\n\n")[1].splitlines()[1:]
    printed = {row.split("\t")[0].lower().replace(" ", "_"): re.findall(r"\t\$(\S+)\$", row) for row in rows}
    assert {metric: list(map(float, row)) for metric, row in printed.items()} == PAPER_TABLE_5.T.to_dict("list")


@pytest.fixture
def entry():
    stored = read_entry(Path(__file__).parents[1] / "fixtures" / "formats" / "entry-v2" / "entry.json")
    return stored.model_copy(update={"kind": "model", "fusion_score": 0.25, "chat_template": True})


@pytest.mark.skipif(not hasattr(huggingface_hub, "parse_eval_result_entries"), reason="needs huggingface-hub 1.3")
def test_the_hubs_own_client_reads_the_export(entry):
    text = eval_results(entry, "owner/name@abc123", "mine", "https://example.org/board")
    [result] = huggingface_hub.parse_eval_result_entries(yaml.safe_load(text))
    assert (result.dataset_id, result.dataset_revision, result.task_id) == ("owner/name", "abc123", "mine")
    assert (result.value, result.date, result.source_url) == (0.25, str(entry.date), "https://example.org/board")
    for part in ("fusion_score 0.250", f"culture_r {entry.culture_r:.3f}", "chat template", entry.signature):
        assert part in result.notes


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({}, ["owner/name"], "on neither track.*--task-id"),
        ({}, ["open", "mine"], "OWNER/NAME"),
        ({}, ["owner/name", "mine", "javascript:a"], "must start with https"),
        ({"kind": "probe"}, ["owner/name", "mine"], "is not a model"),
        ({"fusion_score": None}, ["owner/name", "mine"], "has no fusion_score"),
    ],
)
def test_what_the_hub_could_not_rank_is_not_exported(entry, changes, arguments, message):
    with pytest.raises(FusionbenchError, match=message):
        eval_results(entry.model_copy(update=changes), *arguments)

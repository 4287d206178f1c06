import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fusionbench import files
from fusionbench.dataset import default_dataset, load, load_dataset, sources
from fusionbench.dataset.building import PAPER_COUNTS
from fusionbench.dataset.release import OPEN_TRACK_ADVICE, release_path
from fusionbench.dataset.selection import Rules
from fusionbench.dataset.sources import pinned, pins
from fusionbench.dataset.store import cached
from fusionbench.errors import FusionbenchError
from fusionbench.prompts.keys import prompt_keys
from tests.dataset import made_up

RELEASE = made_up.zipped({"d/dish.json": made_up.release_dish()})
PAGE = b"<!DOCTYPE html><html>Too many users have downloaded this file</html>"


def kept(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix not in (".lock", ".download"))


def test_open_is_downloaded_with_its_terms_once_and_then_cached(online, capsys):
    first = load_dataset("open")
    assert "forbids redistribution" in capsys.readouterr().err
    assert first.dishes["dish_id"].tolist() == ["lentil-soup-ind", "meatballs-ita", "meatballs-swe"]
    second = load_dataset("open")
    assert sorted(online.asked) == ["inglehart_welzel", "linguistic", "open", "religious"]
    assert (second.fingerprint, second.sources, second.account) == (first.fingerprint, first.sources, first.account)
    assert second.recipes.equals(first.recipes)
    assert capsys.readouterr().err == ""


def test_the_open_archive_is_verified_by_content_not_bytes(online):
    online.answers["open"] = made_up.tarred(dict(reversed(made_up.open_members("renamed").items())), "w:bz2")
    assert load_dataset("open").sources[0].sha256 == made_up.open_sha256()


@pytest.mark.parametrize(
    ("key", "spoil", "message"),
    [
        ("open", lambda whole: made_up.Flaky(whole, 30, faults=99), "Could not download dpapathanasiou"),
        ("open", lambda whole: whole[:-30], "cut off"),
        ("open", lambda _: None, "404"),
        ("open", lambda _: PAGE, "web page"),
        ("open", lambda _: made_up.tarred(made_up.open_members() | {"top/more.json": {}}), "wrong checksum"),
        ("religious", lambda whole: whole + b"\n", "wrong checksum"),
        ("religious", lambda _: PAGE, "web page"),
    ],
)
def test_a_failed_download_says_why_is_not_used_and_can_be_retried(online, key, spoil, message):
    whole = online.answers[key]
    online.answers[key] = spoil(whole)
    with pytest.raises(FusionbenchError, match=message) as raised:
        load_dataset("open")
    assert str(online.cache / "sources" / pinned(key).file) in str(raised.value)
    assert pinned(key).file not in kept(online.cache / "sources")
    if message in ("cut off", "wrong checksum"):
        assert (online.cache / "sources" / f"{pinned(key).file}.rejected").read_bytes() == online.answers[key]
    assert kept(online.cache / "datasets") == []
    online.answers[key] = whole
    assert len(load_dataset("open").dishes) == 3


def test_a_source_damaged_in_the_cache_is_downloaded_again(online, capsys):
    (online.cache / "sources").mkdir()
    (online.cache / "sources" / "religious_data.csv").write_text("country_i")
    load_dataset("open")
    assert "religious" in online.asked
    assert "wrong checksum" in capsys.readouterr().err


def test_with_a_sources_folder_nothing_is_downloaded_or_changed(online, offline, monkeypatch):
    monkeypatch.setenv("FUSIONBENCH_SOURCES", str(offline.sources))
    table = offline.sources / "religious_data.csv"
    table.write_text("mine")
    with pytest.raises(FusionbenchError, match="wrong checksum"):
        load_dataset("open")
    assert table.read_text() == "mine"
    table.unlink()
    with pytest.raises(FusionbenchError, match=r"nothing is downloaded.*religious_data\.csv"):
        load_dataset("open")
    assert online.asked == []


def test_a_full_disk_during_a_download_leaves_the_cache_usable(online, full_disk, capsys):
    with pytest.raises(FusionbenchError, match=r"Could not write.*FUSIONBENCH_CACHE"), full_disk():
        load_dataset("open")
    assert kept(online.cache / "sources") == []
    assert len(load_dataset("open").dishes) == 3


def test_a_full_disk_during_a_build_leaves_the_cache_usable(offline, full_disk, sample_dataset, capsys):
    with pytest.raises(FusionbenchError, match=r"Could not write.*FUSIONBENCH_CACHE"), full_disk():
        cached("key", lambda: sample_dataset)
    assert kept(offline.cache / "datasets") == []
    assert cached("key", lambda: sample_dataset).fingerprint == sample_dataset.fingerprint


def test_of_two_builds_at_once_one_waits_and_takes_the_others_result(offline, sample_dataset, monkeypatch):
    waiting, builds = threading.Event(), []
    monkeypatch.setattr(files, "say", lambda message: "Waiting" in message and waiting.set())

    def build():
        builds.append(waiting.wait(60))
        return sample_dataset

    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(cached, ["key"] * 2, [build] * 2))
    assert builds == [True]
    assert {one.fingerprint for one in both} == {sample_dataset.fingerprint}


def test_a_damaged_or_half_written_copy_is_built_again(offline, capsys):
    expected = load_dataset("open").fingerprint
    (path,) = offline.cache.glob("datasets/open-*/recipes.parquet")
    path.write_bytes(path.read_bytes()[:100])
    (path.parent.with_name(f".{path.parent.name}.partial") / "left").mkdir(parents=True)
    assert load_dataset("open").fingerprint == expected
    assert "damaged" in capsys.readouterr().err
    assert kept(offline.cache / "datasets") == [path.parent.name]


def test_a_new_catalogue_pin_or_builder_version_gives_a_new_build(offline, monkeypatch, tmp_path):
    load_dataset("open")
    (tmp_path / "dishes.csv").write_text("name,origin\nmeatballs,Italy\n")
    monkeypatch.setattr(Rules, "catalogue", tmp_path / "dishes.csv")
    assert len(load_dataset("open").dishes) == 1
    monkeypatch.setattr(load, "BUILDER_VERSION", load.BUILDER_VERSION + 1)
    load_dataset("open")
    assert len(kept(offline.cache / "datasets")) == 3
    monkeypatch.setitem(pins().sources, "religious", pinned("religious").model_copy(update={"sha256": "0" * 64}))
    with pytest.raises(FusionbenchError, match="wrong checksum"):
        load_dataset("open")


def test_globalfusion_is_the_default_and_a_part_of_it_does_not_pass_for_it(online, capsys, monkeypatch):
    online.answers["globalfusion"] = RELEASE
    dataset = load_dataset()
    assert dataset.name == "globalfusion-part"
    assert dataset.dishes["reference_ingredients"].tolist() == [["butter", "onion"]]
    assert "chop" in dataset.recipes["lemmas"][0]
    assert "1 dishes (the papers: about 500)" in capsys.readouterr().err
    monkeypatch.setitem(PAPER_COUNTS, "dishes", 1)
    assert load_dataset().name == "globalfusion"
    assert online.asked.count("globalfusion") == 1


@pytest.mark.parametrize("answer", [None, PAGE, made_up.Flaky(RELEASE, 50, faults=99)], ids=range(3))
def test_when_the_authors_archive_does_not_come_the_place_named_works(online, answer):
    online.answers["globalfusion"] = answer
    with pytest.raises(FusionbenchError, match=r"--dataset open2.*138,600 prompts") as raised:
        load_dataset("globalfusion")
    assert f"put it in {online.cache / 'sources'} as globalfusion.zip" in str(raised.value)
    assert kept(online.cache / "sources") == []
    (online.cache / "sources" / "globalfusion.zip").write_bytes(RELEASE)
    assert len(load_dataset("globalfusion").dishes) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(RELEASE[:-50], "cut off"), (b"Rar!\x1a", "RAR archive"), (made_up.zipped({"a.json": {}}), "not the authors'")],
    ids=range(3),
)
def test_a_complete_download_that_cannot_be_read_is_kept_and_a_copy_placed_by_hand_wins(online, answer, cause):
    online.answers["globalfusion"] = answer
    for _ in range(2):
        with pytest.raises(FusionbenchError, match=f"{cause}.*It is kept.*138,600 prompts"):
            load_dataset("globalfusion")
    assert (online.cache / "sources" / "globalfusion.archive").read_bytes() == answer
    assert online.asked.count("globalfusion") == 1
    (online.cache / "sources" / "globalfusion.zip").write_bytes(RELEASE)
    assert len(load_dataset("globalfusion").dishes) == 1


MEGABYTE = 2**20
LARGE = made_up.zipped({"dish.json": made_up.release_dish(), "noise": random.Random(0).randbytes(3 * MEGABYTE)})


@pytest.mark.parametrize(
    ("faults", "starts"),
    [({"faults": 2}, [0, MEGABYTE, 2 * MEGABYTE]), ({"stalls": 2}, [0, MEGABYTE]), ({"ranges": False}, [0, 0, 0])],
    ids=["dropped", "stalled", "no ranges"],
)
def test_a_broken_connection_is_resumed_or_where_the_host_cannot_is_begun_again(online, monkeypatch, faults, starts):
    monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 1 if "stalls" in faults else 60)
    served = online.answers["globalfusion"] = made_up.Flaky(LARGE, MEGABYTE, **faults)
    assert release_path().read_bytes() == LARGE
    assert served.starts == starts
    assert [path.name for path in (online.cache / "sources").iterdir() if path.suffix != ".lock"] == [
        "globalfusion.archive"
    ]


def test_the_next_command_goes_on_from_what_a_failed_download_received(online, monkeypatch):
    monkeypatch.setattr(sources, "RETRIES", 0)
    served = online.answers["globalfusion"] = made_up.Flaky(LARGE, 2 * MEGABYTE)
    with pytest.raises(FusionbenchError, match=r"incomplete.*goes on from what has arrived"):
        release_path()
    assert release_path().read_bytes() == LARGE
    assert served.starts == [0, 0, 2 * MEGABYTE]


def test_the_advice_gives_the_true_size_of_the_full_task_on_open2(open2_dataset):
    assert f"{len(prompt_keys(open2_dataset)):,} prompts" in OPEN_TRACK_ADVICE


def test_an_archive_that_is_not_the_pinned_one_is_not_globalfusion(offline, monkeypatch):
    (offline.sources / "globalfusion.zip").write_bytes(RELEASE)
    monkeypatch.setitem(pins().fingerprints, "globalfusion", load_dataset("globalfusion").fingerprint)
    assert load_dataset().name == "globalfusion"
    (offline.sources / "globalfusion.zip").write_bytes(made_up.zipped({"pie.json": made_up.release_dish("Pie")}))
    with pytest.raises(FusionbenchError, match=r"the published globalfusion has.*globalfusion\.zip"):
        load_dataset()


@pytest.mark.parametrize("place", ["sources", "cache/sources"])
def test_an_archive_placed_by_hand_is_used_until_it_is_replaced_or_removed(offline, tmp_path, place):
    path = tmp_path / place / "GlobalFusion.zip"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(RELEASE)
    assert load_dataset("globalfusion").dishes["name"].tolist() == ["Meat Balls"]
    path.write_bytes(made_up.tarred({"dish.json": made_up.release_dish("Pie")}))
    assert load_dataset("globalfusion").dishes["name"].tolist() == ["Pie"]
    path.unlink()
    with pytest.raises(FusionbenchError, match=r"--dataset open2.*138,600 prompts") as raised:
        load_dataset("globalfusion")
    assert f"put it in {offline.sources}" in str(raised.value)


def test_the_release_layout_sample_gives_one_dataset_served_and_placed(online, shared_data):
    online.answers["globalfusion"] = (shared_data / "release_layout_sample.zip").read_bytes()
    served = load_dataset("globalfusion")
    assert (len(served.dishes), len(served.account.dishes_dropped)) == (7, 1)
    (online.cache / "sources" / "globalfusion.archive").unlink()
    (online.cache / "sources" / "globalfusion.zip").write_bytes(online.answers.pop("globalfusion"))
    assert load_dataset("globalfusion").fingerprint == served.fingerprint


def test_the_default_can_be_set_and_an_unknown_name_is_refused(monkeypatch):
    assert default_dataset() == "globalfusion"
    monkeypatch.setenv("FUSIONBENCH_DATASET", "opne")
    with pytest.raises(FusionbenchError, match=r"Unknown dataset 'opne' \(from FUSIONBENCH_DATASET\)"):
        load_dataset()


def test_the_sample_is_labelled_and_rich_enough_for_an_interval(sample_dataset):
    assert sample_dataset.model_written
    assert sample_dataset.dishes["name"].nunique() >= 6
    assert sample_dataset.cells.groupby("dish_id").size().min() >= 5
    assert sample_dataset.distances["geographic"].notna().all()


def test_the_open_edition_has_the_documented_content(open_dataset):
    """A change here moves every `open` result to a new board. `open` is frozen, so undo it."""
    assert open_dataset.account.read == 73_322
    assert open_dataset.fingerprint == "f032b8ff4619ae83bf452b095e8c7be80e6b20faab6372c9fd1b8bbdeabc48e0"

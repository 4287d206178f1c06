from collections import Counter

import pytest

from fusionbench import FusionbenchError
from fusionbench.locations import bundled
from fusionbench.prompts import KEY, Prompts, prompt_keys, prompt_table, variants


def test_there_are_four_frames_of_ten_keywords_and_four_definitions():
    frames = Counter(variant.frame for variant in variants())
    assert frames == {"plain": 10, "adapted": 10, "target_expert": 10, "origin_expert": 10, "defined": 4}
    assert Counter(variant.creative for variant in variants()) == {True: 28, False: 12, None: 4}
    assert all(a.frame != b.frame and a.keyword != b.keyword for a, b in zip(variants(), variants()[1:], strict=False))


def test_each_variant_has_its_generated_task():
    files = {path.stem for path in bundled("tasks", "variants").rglob("*.yaml")}
    assert files == {f"fusion_culture_{variant.id}" for variant in variants()}


def test_every_country_of_a_dish_gets_44_distinct_prompts(sample_dataset):
    distinct = prompt_table(sample_dataset).groupby(["dish_id", "country"])["prompt"].nunique()
    assert distinct.tolist() == [44] * len(sample_dataset.cells)


def test_only_the_origin_expert_at_home_names_no_country():
    for variant in variants():
        assert "Jamaica" in Prompts().render(variant, "couscous", "MAR", "JAM")
        assert ("Morocc" in Prompts().render(variant, "couscous", "MAR", "JAM")) == (variant.frame == "origin_expert")
        assert ("Morocc" in Prompts().render(variant, "couscous", "MAR", "MAR")) == (variant.frame != "origin_expert")


def test_braces_in_a_dish_name_stay_text():
    assert "{rules} {{x}}" in Prompts().render(variants()[0], "{rules} {{x}}", "MAR", "JAM")


@pytest.mark.parametrize("k", [1, 3, 7])
def test_lite_gives_dish_i_the_variants_from_i_times_k(sample_dataset, k):
    asked = prompt_keys(sample_dataset, k).groupby(["dish_id", "country"])["variant"].agg(list)
    dishes = sorted(sample_dataset.dishes["dish_id"])
    for (dish_id, _), ids in asked.items():
        assert ids == [variants()[(dishes.index(dish_id) * k + j) % 44].id for j in range(k)]


def test_too_many_variants_per_dish_are_refused(sample_dataset):
    with pytest.raises(FusionbenchError, match="from 1 to 44"):
        prompt_keys(sample_dataset, 45)


def test_a_prefix_is_whole_groups_from_different_families(open_dataset):
    keys = prompt_keys(open_dataset)
    group = keys["dish_id"] + keys["variant"]
    assert (group != group.shift()).sum() == group.nunique()
    first = keys.head(200).merge(open_dataset.dishes)
    assert first["name"].nunique() == first["dish_id"].nunique() > 10


def test_the_stock_prompts_keep_the_first_releases_hash(sample_dataset):
    assert Prompts().hash(sample_dataset) == "f6f626c6"


def test_each_prompt_names_the_tasks_that_ask_it(sample_dataset):
    table = prompt_table(sample_dataset)
    asking = table.assign(task=table["tasks"].str.split(",")).explode("task").groupby("task")
    assert len(asking.get_group("fusion_culture")) == len(table)
    assert set(asking.get_group("fusion_culture_plain_novel")["variant"]) == {"plain_novel"}
    assert asking.get_group("fusion_culture_lite")[KEY].equals(prompt_keys(sample_dataset, 1))
    assert "fusion_culture_open" not in asking.groups

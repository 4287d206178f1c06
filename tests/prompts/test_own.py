import re

import pytest
import yaml

from fusionbench import FusionbenchError
from fusionbench.locations import bundled
from fusionbench.prompts import Prompts, prompt_keys

STOCK = bundled("tasks", "prompts.yaml").read_text(encoding="utf-8")
SMALL = """\
frames:
  chef: "As a chef, write {keyword} {nationality} {dish}."
  café: "Serve {keyword} {dish} of {origin} in {country}. Answer as {{\\"title\\": ...}}."
keywords:
  bold: a bold
  no: {words: a plain, creative: false}
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Prompts.from_file(path)

    return read


def test_a_file_gives_each_frame_with_each_keyword(read):
    prompts = read(SMALL)
    made = {variant.id: prompts.render(variant, "tagine", "MAR", "NLD") for variant in prompts.variants}
    assert made == {
        "chef_bold": "As a chef, write a bold Dutch tagine.",
        "chef_no": "As a chef, write a plain Dutch tagine.",
        "café_bold": 'Serve a bold tagine of Morocco in the Netherlands. Answer as {"title": ...}.',
        "café_no": 'Serve a plain tagine of Morocco in the Netherlands. Answer as {"title": ...}.',
    }
    assert {variant.keyword: variant.creative for variant in prompts.variants} == {"bold": None, "no": False}
    assert prompts.source == "file"


@pytest.mark.parametrize(("frames", "definitions"), [(1, 0), (0, 1), (2, 3)])
def test_a_fifth_frame_or_definition_is_asked_once(read, sample_dataset, frames, definitions):
    wording = yaml.safe_load(STOCK)
    wording["frames"] |= {f"more{n}": f"{n}: {{keyword}} {{dish}} for {{country}}" for n in range(frames)}
    wording["definitions"] |= {f"more{n}": {"words": "a", "definition": f"Is {n}."} for n in range(definitions)}
    prompts = read(yaml.safe_dump(wording, sort_keys=False))
    table = prompts.table(sample_dataset, prompt_keys(sample_dataset, None, prompts.variants))
    expected = ((4 + frames) * 10 + 4 + definitions) * len(sample_dataset.cells)
    assert len(table) == table["prompt"].nunique() == expected


def test_the_hash_follows_the_wording_and_not_how_the_file_is_saved(read, sample_dataset):
    assert (read(STOCK).source, read(STOCK).hash(sample_dataset)) == ("stock", Prompts().hash(sample_dataset))
    saved = [
        "# mine\n---\n" + SMALL,
        "\ufeff" + SMALL.replace("\n", "\r\n"),
        SMALL.encode("utf-16"),
        SMALL + "rules:\n",
    ]
    assert {read(content).hash(sample_dataset) for content in saved} == {read(SMALL).hash(sample_dataset)}
    changed = [SMALL, SMALL.replace("bold\n", "brave\n"), SMALL + 'answer_prefix: ""\n', SMALL.replace("As", "Like")]
    assert len({read(content).hash(sample_dataset) for content in changed}) == len(changed)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("keywords: {a: b}", "the field `frames` is missing"),
        (SMALL.replace("keywords:", "keyword:"), "no field `keyword`. Did you mean 'keywords'?"),
        (SMALL.partition("keywords")[0], "uses {keyword}, but the field `keywords` is missing"),
        (SMALL.replace("As a chef", "{rules}"), "the field `rules` is missing"),
        (SMALL.replace("words: a plain, ", ""), "`keywords.no.words` is missing"),
        (SMALL.replace("{nationality}", "{nationalty}"), "{nationalty}. Did you mean 'nationality'?"),
        (SMALL.replace("{origin}", "{dish.__class__}"), "unknown placeholder {dish.__class__}"),
        (SMALL.replace("{origin}", "{origin:>9999999999}"), "unknown placeholder"),
        (SMALL.replace("{origin}", "{origin"), "`frames.café` has"),
        (SMALL.replace("a bold", "a {country}"), "only frames are filled in"),
        (SMALL.replace("a plain", "a  bold"), "a prompt is repeated: the variants"),
        (SMALL.replace("write {keyword}", "write"), "a prompt is repeated"),
        (SMALL.replace("{nationality} ", ""), "repeated for every country"),
        (SMALL.replace(" {dish}.", "."), "repeated for every dish"),
        (SMALL.replace("café", "chef"), "line 3: `chef` is given twice"),
        (re.sub(r"home_frames:\n.*\n", "", STOCK), "for a dish's home country"),
        (SMALL + "definitions: {a: {words: b, definition: c}}", "`frames.defined` is missing"),
        ("frames:\n  a: {dish} in {country}\n", "line 2"),
        ("frames: [a, b]", "`frames` must be lines of `name: value`"),
        ("", "not a prompt file"),
        (SMALL.encode("cp1252"), "Save it as UTF-8"),
        pytest.param("frames: " + "[" * 100_000, "nested over 20 levels", id="deep"),
        pytest.param("".join(f"{' ' * n}a:\n" for n in range(900)), "nested over 20 levels", id="indented"),
        ("#" * 2_000_001, "over 2 MB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_faulty_file_ends_in_one_message(read, content, cause):
    with pytest.raises(FusionbenchError, match=re.escape(cause)) as raised:
        read(content)
    assert "mine.yaml" in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FusionbenchError, match=r"Cannot read the prompt file .*nowhere"):
        Prompts.of(tmp_path / "nowhere.yaml")


def test_a_function_builds_each_prompt_once_and_is_hashed_by_what_it_makes(sample_dataset):
    keys, calls = prompt_keys(sample_dataset, 1), []
    prompts = Prompts.of(lambda cell: calls.append(cell) or f"{cell.prompt} Be brief.")
    digest, made = prompts.hash(sample_dataset, keys), prompts.table(sample_dataset, keys)["prompt"]
    assert made.tolist() == (Prompts().table(sample_dataset, keys)["prompt"] + " Be brief.").tolist()
    assert (len(calls), prompts.source, prompts.saw_references) == (len(keys), "function", False)
    assert Prompts.of(lambda cell: cell.prompt + " Be brief.").hash(sample_dataset, keys) == digest
    others = [
        Prompts.of(lambda cell: cell.prompt + (" Be brief!" if cell == calls[-1] else " Be brief.")),
        Prompts.from_function(lambda cell: cell.prompt + " Be brief.", answer_prefix=""),
    ]
    assert digest not in [other.hash(sample_dataset, keys) for other in others]


def test_a_function_gets_its_dishs_references_and_that_is_noticed(sample_dataset):
    keys = prompt_keys(sample_dataset, 1)
    prompts = Prompts.of(lambda cell: "\n".join([*map(str, cell.references), cell.prompt]))
    table = prompts.table(sample_dataset, keys).drop_duplicates("dish_id")
    assert prompts.saw_references
    for recipe in sample_dataset.recipes.itertuples():
        holders = table["dish_id"][table["prompt"].str.contains(recipe.instructions, regex=False)]
        assert holders.tolist() == [recipe.dish_id] * (recipe.role == "reference")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda cell: cell.cuisine, r"failed for \S+ in \w{3} \(plain_novel\): AttributeError"),
        (lambda cell: None, "gave None"),
        (lambda cell: " ", "must return the prompt's text"),
        (lambda cell: [{"role": "user"}], "must return the prompt's text"),
    ],
)
def test_a_faulty_function_ends_in_one_message(sample_dataset, function, cause):
    with pytest.raises(FusionbenchError, match=cause):
        Prompts.of(function).hash(sample_dataset)


def test_a_function_that_ignores_the_country_is_warned_of_once(sample_dataset, capsys):
    prompts, keys = Prompts.of(lambda cell: f"Cook {cell.dish}."), prompt_keys(sample_dataset, 1)
    assert prompts.hash(sample_dataset, keys) == prompts.hash(sample_dataset, keys)
    assert capsys.readouterr().err.count("40 of the 48 prompts") == 1

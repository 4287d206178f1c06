"""`fusionbench score`: one run from saved answers or from several shards, under what is on record about them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fusionbench.console import warn
from fusionbench.dataset import Dataset, load_dataset
from fusionbench.dataset.schema import CELL
from fusionbench.errors import FusionbenchError
from fusionbench.files import exclusive
from fusionbench.metrics import MetricSettings
from fusionbench.prompts import KEY, among
from fusionbench.prompts.subset import in_shard
from fusionbench.runs.answer_tables import read_answers, source_name
from fusionbench.runs.answers import GENERATIONS, answers_hash, has_answers, stored_answers
from fusionbench.runs.entry import Entry, read_entry
from fusionbench.runs.folder import Run, save_answers
from fusionbench.runs.info import INFO, UNKNOWN, DatasetRef, RunInfo, parse_info, read_info
from fusionbench.runs.own_prompts import copy_prompts, stored_variants
from fusionbench.runs.score import check_keeps_extensions, save_and_score, score_folder
from fusionbench.scoring.extensions import NO_EXTENSIONS, Extensions
from fusionbench.text import load_lemmatizer

Source = Path | pd.DataFrame


def score_sources(
    sources: Sequence[Source] | pd.DataFrame,
    out: Path,
    *,
    dataset_name: str | None = None,
    model: str | None = None,
    settings: dict[str, Any] | None = None,
    skip_unknown: bool = False,
    jobs: int | None = None,
    extensions: Extensions = NO_EXTENSIONS,
) -> Run:
    """Score `sources` into `out`; with none, the dataset's own variations. `settings` change the sources' own."""
    sources = [sources] if isinstance(sources, pd.DataFrame) else sources
    infos, folders = list(map(_info_of, sources)), list(filter(None, map(_run_folder, sources)))
    in_place = out.resolve() in [folder.resolve() for folder in folders]
    if in_place and len(sources) > 1:
        raise FusionbenchError(f"{out} is one of the runs to merge. Choose a new folder for `--out`.")
    recorded = _common_info(sources, infos)
    if sources and not in_place:
        recorded = _record_to_keep(out, recorded)
    check_keeps_extensions(out, extensions)
    dataset_name = dataset_name or (recorded.dataset.source if recorded else None)
    dataset = load_dataset(dataset_name)
    if recorded and recorded.dataset.fingerprint != dataset.fingerprint:
        raise FusionbenchError(
            f"These answers are on record for {recorded.dataset.name} ({recorded.dataset.fingerprint[:12]}), not for "
            f"{dataset.name} ({dataset.fingerprint[:12]}). Name that dataset with `--dataset`, or score a copy of the "
            "answers as a plain table, into a new folder."
        )
    load_lemmatizer()
    reference = DatasetRef.of(dataset, dataset_name)
    info = recorded or RunInfo(model=_default_name(sources, out), dataset=reference)
    metrics = MetricSettings.model_validate(info.settings.model_dump() | (settings or {}))
    info = info.model_copy(update={"dataset": reference, "model": model or info.model, "settings": metrics})
    if not sources or info.kind == "human":
        return save_and_score(out, dataset, None, info, extensions=extensions)
    with exclusive(out):
        variants = stored_variants(folders[0] if folders else out)
        # A samples file does not bring a run's own prompts with it, so nothing says what is missing there.
        known = info.subset != UNKNOWN and (variants or info.prompts_from != "file")
        asked = in_shard(info.asked.keys(dataset, variants), info.shard) if known else None
        save_answers(out, dataset, _checked(sources, infos, asked, dataset, skip_unknown), info, own=in_place)
        if folders and not in_place:
            copy_prompts(folders[0], out)
        return score_folder(out, dataset, jobs, extensions)


def _run_folder(source: Source) -> Path | None:
    """Return the run that a source is, named by its folder or by its `generations.parquet`."""
    if isinstance(source, pd.DataFrame):
        return None
    if source.name == GENERATIONS and source.with_name(INFO).exists():
        return source.parent
    return source if source.is_dir() else None


def _entry_of(source: Source) -> Entry | None:
    """Return the entry that a source holds the kept answers of: `answers/SLUG.jsonl.gz` beside `entries/SLUG.json`."""
    if isinstance(source, pd.DataFrame) or not source.name.endswith(".jsonl.gz"):
        return None
    slug = source.name.removesuffix(".jsonl.gz")
    boards = (up.parent for up in source.resolve().parents if up.name == "answers")
    paths = (path for board in boards for path in (board / "entries").rglob("*.json") if path.stem == slug)
    return next(map(read_entry, paths), None)


def _info_of(source: Source) -> RunInfo | None:
    """Return what is on record about a source: a run's `run.json`, an entry, or the results file beside samples."""
    if isinstance(source, pd.DataFrame):
        return None
    if not source.exists():
        raise FusionbenchError(f"{source} does not exist. Name a run folder, an lm-eval samples file or a table.")
    if folder := _run_folder(source):
        return read_info(folder)
    if entry := _entry_of(source):
        return entry.run_info()
    task, _, stamp = source.stem.removeprefix("samples_").rpartition("_")
    results = source.with_name(f"results_{stamp}.json")
    try:
        stored = json.loads(results.read_bytes())["configs"][task]["metadata"]["run"]
    except (OSError, ValueError, KeyError):
        return None
    return parse_info(stored, results)


def _record_to_keep(out: Path, of_sources: RunInfo | None) -> RunInfo | None:
    """Return the record that `out` has, unless the sources' knows more. Saving refuses answers other than its own."""
    held = read_info(out) if (out / INFO).exists() else None
    if held is None or held.kind == "human":
        return of_sources
    if held.prompts == UNKNOWN:
        return of_sources or (held if has_answers(out) else None)
    if not has_answers(out) and (of_sources is None or held.differences(of_sources)):
        raise FusionbenchError(
            f"{out} holds the record of a run of {held.model} that has no answers yet, which would be lost. Choose "
            "another folder, or for the results of a batch use `fusionbench batch import`."
        )
    return held


def _answers_of(source: Source, dataset: Dataset, skip_unknown: bool) -> Iterable[pd.DataFrame]:
    if folder := _run_folder(source):
        return stored_answers(folder)
    if (entry := _entry_of(source)) is None:
        return read_answers(source, dataset, skip_unknown)
    kept = list(read_answers(source, dataset))
    if not kept or answers_hash(pd.concat(kept)) != entry.generations_sha256:
        raise FusionbenchError(
            f"{source} does not hold the answers that its entry was made from. To score it as it is, copy it elsewhere."
        )
    return kept


def _default_name(sources: Sequence[Source], out: Path) -> str:
    """Return the file's name without its kind, or for a DataFrame the run folder's name."""
    if sources and isinstance(path := sources[0], Path):
        return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem
    return out.resolve().name


def _common_info(sources: Sequence[Source], infos: Sequence[RunInfo | None]) -> RunInfo | None:
    common = infos[0] if infos else None
    names = list(map(source_name, sources))
    for source, info in list(zip(names, infos, strict=True))[1:]:
        if common is None and info is None:
            continue
        if common is None or info is None:
            raise FusionbenchError(f"Of {names[0]} and {source}, only one is a recorded run. Score them apart.")
        if differences := info.differences(common, ignore=("shard", "batch_size")):
            raise FusionbenchError(
                f"{source} is not part of the same run as {names[0]} ({'; '.join(differences)}). Score them apart."
            )
        common = common.joined_with(info).model_copy(update={"shard": None})
    return common


def _checked(
    sources: Sequence[Source],
    infos: Sequence[RunInfo | None],
    asked: pd.DataFrame | None,
    dataset: Dataset,
    skip_unknown: bool,
) -> Iterator[pd.DataFrame]:
    """Yield the sources' answers. After the last one, an overlap is refused and a gap is named."""
    parts = []
    for number, source in enumerate(sources):
        for batch in _answers_of(source, dataset, skip_unknown):
            parts.append(batch[KEY].assign(source=number))
            yield batch
    if not parts:
        return
    keys = pd.concat(parts, ignore_index=True)
    _refuse_overlap(keys.drop_duplicates(), sources)
    if repeats := keys.duplicated(KEY).sum():
        warn(f"{repeats:,} rows repeat a dish, country and variant. All are scored, and share that prompt's weight.")
    if strays := (~among(keys, dataset.cells, CELL)).sum():
        warn(
            f"{strays:,} answers are for a country in which {dataset.name} has no variation of the dish. They count in "
            "the run's own scores, and not in the difference between its culture_r and the humans'."
        )
    if asked is not None:
        _name_gap(asked, keys, infos)


def _refuse_overlap(keys: pd.DataFrame, sources: Sequence[Source]) -> None:
    twice = keys[keys.duplicated(KEY, keep=False)].sort_values([*KEY, "source"])
    if len(twice):
        first, second = (source_name(sources[number]) for number in twice["source"].head(2))
        raise FusionbenchError(
            f"The sources overlap: {len(twice.drop_duplicates(KEY)):,} prompts are answered more than once, such as "
            f"{' '.join(twice[KEY].iloc[0])} in both {first} and {second}. Name each shard once."
        )


def _name_gap(asked: pd.DataFrame, keys: pd.DataFrame, infos: Sequence[RunInfo | None]) -> None:
    missing = asked[~among(asked, keys)]
    if missing.empty:
        return
    dishes = missing["dish_id"].unique().tolist()
    gap = f"There is a gap: {len(missing):,} of {len(asked):,} prompts have no answer, in {', '.join(dishes[:5])}"
    gap += f" and {len(dishes) - 5} more dishes." if len(dishes) > 5 else "."
    counts = {info.shard.split("/")[1] for info in infos if info and info.shard}
    if len(infos) > 1 and len(counts) == 1:
        shards = [f"{index}/{count}" for count in counts for index in range(int(count))]
        lacking = [shard for shard in shards if in_shard(asked, shard)["dish_id"].isin(dishes).any()]
        gap += f" Missing or unfinished: shard {', '.join(lacking)}."
    warn(gap)

"""Whether an entry is true: by itself, beside the other entries, and against its answers scored again."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from fusionbench.dataset import Dataset, load_dataset
from fusionbench.errors import FusionbenchError
from fusionbench.leaderboard.kept_answers import KEEP_AGAIN, KeptAnswer, generations_of
from fusionbench.leaderboard.probes import PROBES
from fusionbench.metrics import METRICS
from fusionbench.pages.browse import every_answer
from fusionbench.prompts import Subset, among
from fusionbench.runs import DatasetRef, Entry, Run, open_run, read_entry
from fusionbench.runs.answers import GENERATIONS, answer_batches, generations_hash, stored_answers
from fusionbench.runs.entry import differences
from fusionbench.runs.info import INFO, UNKNOWN, read_info, write_info
from fusionbench.runs.own_prompts import copy_prompts, stored_variants
from fusionbench.runs.score import save_and_score
from fusionbench.scoring import TASK_VERSION

MAX_TEXT = 500
SLACK = 1e-3
"""The tagger computes in single precision, so another processor may give a rare word another lemma."""
REGION_SLACK = 1e-2
"""A region has few answers, so one of them moves its score further."""
MOST_ANSWERS_OFF = 0.02
"""This share of answers may have scores beyond the slack. One other lemma moves those of its whole group."""

_ADD_AGAIN = "Add it again from its run folder; entries are not edited by hand."
_ASKED = re.compile(r"open|dev|full|lite(-[1-9][0-9]*)?|variant-[\w-]+")
_OF_THE_HUMANS = re.compile(r"open|dev|all")
_NOT_FIGURES = {"sums", "baseline", "date", "versions", "verification", "checksum"}
_BY_REGION = {"fusion_by_region", "baseline_fusion_by_region"}
_FROM_LEMMAS = {"scores", "pull", "copied", "taken_for_cuisines", "taken_for_dishes"}


def checked_entry(path: Path) -> Entry:
    """Return the entry in a file, or refuse one that is altered or may not go on a board."""
    entry = read_entry(path)
    if altered := next(_alterations(entry), None):
        raise FusionbenchError(f"{path} is refused: it is altered: {altered}. {_ADD_AGAIN}")
    if unfit := next(_unfitness(entry), None):
        raise FusionbenchError(f"{path} is refused: {unfit}")
    return entry


def _alterations(entry: Entry) -> Iterator[str]:
    """Yield where the entry contradicts itself. The figures come before the checksum, since they say what changed."""
    try:
        derived = entry.derived_figures()
    except ValueError as error:
        yield f"its sums are damaged ({error})"
        return
    stated = entry.model_dump(mode="json", include=set(derived))
    yield from (f"{found} as its sums give" for found in differences(stated, derived))

    valid, counted = entry.statuses.get("ok", 0), sum(entry.statuses.values())
    if entry.answers != counted or not counted:
        yield f"answers is {entry.answers}, and its statuses count {counted}"
        return
    for found in differences(entry.valid_rate, valid / counted, name="valid_rate"):
        yield f"{found} as its statuses give"
    if (summed := max(cell.rows for cell in entry.grid)) > valid:
        yield f"its sums hold {summed} rows, and its statuses {valid} valid answers"
    if any([row.metric for row in rows] != list(METRICS) for rows in (entry.means, entry.home_gap)):
        yield f"it lacks one of the {len(METRICS)} metrics"
    if [row.metric for row in entry.over_divergence] != [metric for metric in METRICS for _ in range(2)]:
        yield "it lacks a row of over_divergence"

    # The task's and the tagger's versions come from the release that scored it, and not from its settings.
    signed = entry.signed
    expected = replace(entry.sign(), task=signed.task, spacy=signed.spacy)
    if not entry.complete:
        expected = replace(expected, limit=signed.limit, sampled=signed.sampled)
    if str(expected) != entry.signature:
        yield f"its signature is {entry.signature!r}, and its settings give {str(expected)!r}"
    if entry.checksum != entry.content_hash():
        yield "its checksum does not match its content, so a name, count or setting was changed"


def _unfitness(entry: Entry) -> Iterator[str]:
    """Yield why an entry that is not altered may not go on a board, and what to do about it."""
    if entry.dataset.model_written:
        yield "it is from the model-written sample, which ranks nothing. Run the task fusion_culture_open."
    if entry.signed.limit:
        yield f"it is limited to its task's first {entry.answers:,} prompts. Run again without `--limit`."
    if not entry.complete and entry.subset == UNKNOWN:
        yield (
            "it is partial: its answers are not those of a task. A table must hold each `dish`, `country` and "
            "`variant` of one task once."
        )
    if not entry.complete:
        yield (
            f"it is partial: its {entry.answers:,} answers are not the prompts of its task, each once. Finish the "
            "run, or merge its shards with `fusionbench score`."
        )
    if not (_OF_THE_HUMANS if entry.kind == "human" else _ASKED).fullmatch(entry.asked.base):
        yield f"no task has the subset {entry.subset!r}. {_ADD_AGAIN}"
    if not 1 <= entry.signed.task <= TASK_VERSION:
        yield f"it has task version {entry.signed.task}, which needs a newer fusionbench. Upgrade it."
    texts = [entry.model, entry.signature, entry.backend, entry.dataset.name, entry.revision, entry.batch_size]
    texts += [str(part) for pair in (entry.model_args | entry.versions).items() for part in pair]
    if not entry.model.strip() or any(len(text) > MAX_TEXT or not text.isprintable() for text in texts if text):
        yield (
            f"its name or a setting is blank, not one line of text, or over {MAX_TEXT} characters. Rename it with "
            "`fusionbench score RUN --model NAME`."
        )
    if entry.kind == "probe" and entry.signed.task == TASK_VERSION and entry.model not in PROBES:
        yield f"it claims to be a probe, and there is none called {entry.model!r}. {_ADD_AGAIN}"
    if entry.kind == "human":
        theirs = [entry.baseline_r.value, entry.baseline_fusion_score.value]
        if any(differences([entry.culture_r, entry.fusion_score], theirs)):
            yield f"it claims to be the humans, and its scores are not theirs. {_ADD_AGAIN}"


def conflicts(entries: Mapping[Path, Entry]) -> Iterator[tuple[Path, Path, str]]:
    """Yield an entry, the one that it cannot stand beside, and why. The humans and the probes are believed first."""
    firsts: dict[tuple[str, ...], Path] = {}
    for path, entry in sorted(entries.items(), key=lambda item: ("human", "probe", "model").index(item[1].kind)):
        scoring = entry.signed.scoring
        keys: dict[str, tuple[str, ...]] = {"row": (entry.identity,)}
        if entry.kind == "model":
            keys["answers"] = (entry.signature, entry.generations_sha256)
        if entry.kind != "human":
            keys["count"] = (scoring, entry.subset)
        keys["humans"] = (scoring,)
        for name, key in keys.items():
            first = firsts.setdefault((name, *key), path)
            if first != path and (reason := _conflict(name, entry, entries[first])):
                yield path, first, reason
                break


def _conflict(shared: str, entry: Entry, other: Entry) -> str | None:
    if shared == "row":
        return "it is doubled: the same model and settings are on this board"
    if shared == "answers":
        return "it is doubled: the same generations are on this board under another name"
    if shared == "count" and entry.answers != other.answers:
        return f"it is partial or padded: it has {entry.answers:,} answers, where the task has {other.answers:,}"
    if shared == "humans" and (found := _other_humans(entry, other)):
        return f"its humans are not those of the same dataset and metrics ({found})"
    return None


def _other_humans(entry: Entry, other: Entry) -> str | None:
    """Return the first place where two entries' figures for the humans differ."""
    one, two = (
        {
            "fusion_score": side.baseline_fusion_score.value,
            "culture_r": side.baseline.on_all_cells.model_dump(),
            "totals": side.baseline.totals.unpack().values.ravel().tolist(),
        }
        for side in (entry, other)
    )
    return next(differences(one, two), None)


class Rescorer:
    """Scores entries' answers again, and refuses an entry that they do not give.

    It loads each dataset once. `dataset_name` is where the user says that one is.
    """

    def __init__(self, dataset_name: str | None = None) -> None:
        self._dataset_name, self._load = dataset_name, cache(load_dataset)

    def answers_of_run(self, path: Path, entry: Entry) -> list[KeptAnswer]:
        """Return the answers to keep for an entry whose file, `path`, lies in its run folder."""
        run = open_run(path.parent)
        dataset = self._dataset(entry.model, run.info.dataset)
        with _scored_again(path, entry, dataset, stored_answers(run.folder)) as fresh:
            return _as_kept(fresh, dataset)

    def confirm_kept(self, path: Path, entry: Entry, kept: list[KeptAnswer]) -> Entry:
        """Return the entry as rescored, if the answers in `path` give its figures and all that stands beside each."""
        dataset = self._dataset(entry.model, entry.run_info().dataset)
        with _scored_again(path, entry, dataset, [generations_of(kept)]) as fresh:
            _compare_answers(path, kept, _as_kept(fresh, dataset))
            return _as_rescored(entry, fresh.entry)

    def confirm_generations(self, source: Path, entries: Mapping[Path, Entry]) -> dict[Path, Entry]:
        """Return as rescored the entries that were made from `source`, a run folder or its generations file."""
        generations = source / GENERATIONS if source.is_dir() else source
        recorded = read_info(source) if (source / INFO).is_file() else None
        digests = [generations_hash(generations)]
        infos = [recorded] if recorded else [e.run_info() for e in entries.values() if e.generations_sha256 in digests]
        for info in infos:
            if info.subset == "full":
                lite = Subset("lite").keys(self._dataset(info.model, info.dataset), stored_variants(source))
                digests.append(generations_hash(generations, lite))
        claims = {path: entry for path, entry in entries.items() if entry.generations_sha256 in digests}
        if not claims:
            raise FusionbenchError(
                f"No entry has the hash of {generations} ({digests[0][:12]}). File the run with `fusionbench "
                "leaderboard add`. If it is filed, these are not the generations that its entry was made from."
            )
        if not (current := {path: entry for path, entry in claims.items() if entry.signed.is_current}):
            raise FusionbenchError(
                f"{next(iter(claims))} has an earlier task version, or another spaCy model than this fusionbench. "
                "Rescore it with the release that made it, or score the run again and file it anew."
            )
        marked = {}
        for path, entry in current.items():
            dataset = self._dataset(entry.model, (recorded or entry.run_info()).dataset)
            with _scored_again(path, entry, dataset, answer_batches(generations), source) as fresh:
                marked[path] = _as_rescored(entry, fresh.entry)
        return marked

    def _dataset(self, model: str, wanted: DatasetRef) -> Dataset:
        for source in filter(None, [self._dataset_name, wanted.source]):
            try:
                dataset = self._load(source)
            except FusionbenchError as error:
                raise FusionbenchError(
                    f"{model} was scored on {wanted.name}, and {source} could not be loaded. {error} If the dataset "
                    "is elsewhere, name it with `--dataset`."
                ) from None
            if dataset.fingerprint == wanted.fingerprint:
                return dataset
        raise FusionbenchError(
            f"The entry is for a dataset with fingerprint {wanted.fingerprint[:12]}, but {dataset.name} has "
            f"{dataset.fingerprint[:12]}. Name the entry's dataset with `--dataset`."
        )


@contextmanager
def _scored_again(
    path: Path, entry: Entry, dataset: Dataset, answers: Iterable[pd.DataFrame], prompts_in: Path | None = None
) -> Iterator[Run]:
    """Yield a temporary run of the answers to the entry's prompts, or refuse `path` if it has other figures.

    `prompts_in` is the folder of a run that may have prompts of its own.
    """
    with TemporaryDirectory(prefix="fusionbench-") as scratch:
        folder, info = Path(scratch), entry.run_info()
        if prompts_in:
            write_info(folder, info)
            copy_prompts(prompts_in, folder)
        if entry.kind == "human":
            fresh = save_and_score(folder, dataset, None, info)
        else:
            asked = entry.asked.keys(dataset, stored_variants(folder))
            fresh = save_and_score(folder, dataset, (rows[among(rows, asked)] for rows in answers), info)
        if wrong := figures_that_differ(entry, fresh.entry):
            raise FusionbenchError(
                f"{path} is refused: its generations do not give its figures ({'; '.join(wrong[:3])}; {len(wrong)} in "
                "all). Score the run with `fusionbench score`, and file it with `leaderboard add --replace`."
            )
        yield fresh


def figures_that_differ(entry: Entry, fresh: Entry) -> list[str]:
    """Return where two entries differ, in a setting or in a figure, by more than another processor explains."""
    stated, found = (one.model_dump(mode="json", exclude=_NOT_FIGURES) for one in (entry, fresh))
    return [
        difference
        for name in stated
        for difference in differences(stated[name], found[name], REGION_SLACK if name in _BY_REGION else SLACK, name)
    ]


def _as_rescored(entry: Entry, fresh: Entry) -> Entry:
    """Return the fresh figures under the entry's own date and versions."""
    return fresh.sealed(verification="rescored", date=entry.date, versions=entry.versions)


def _as_kept(run: Run, dataset: Dataset) -> list[KeptAnswer]:
    written = run.generations().astype(object)
    rows = written.where(written.notna(), None).to_dict("records")
    return [
        KeptAnswer.model_validate(row | {"scored": {name: answer[name] for name in answer if name not in row}})
        for row, answer in zip(rows, every_answer(run, dataset), strict=True)
    ]


def _compare_answers(path: Path, kept: list[KeptAnswer], fresh: list[KeptAnswer]) -> None:
    """Refuse kept answers that state other things of an answer than scoring it again gives."""
    off = set()
    for number, (one, other) in enumerate(zip(kept, fresh, strict=True), start=1):
        stated, found = one.scored.model_dump(), other.scored.model_dump()
        if found["prompt"] is None:
            # A later release may word its prompts otherwise, and then cannot tell what was asked.
            del found["prompt"]
        for name in found:
            if any(differences(stated[name], found[name], SLACK)):
                off.add(number)
                if name not in _FROM_LEMMAS or len(off) > MOST_ANSWERS_OFF * len(kept):
                    raise FusionbenchError(
                        f"{path} is refused: scoring answer {number} again gives another `{name}` than its kept "
                        f"answers state. {KEEP_AGAIN}"
                    )

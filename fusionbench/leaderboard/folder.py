"""A leaderboard's folder: `entries/`, `answers/` and `ours.txt`. Runs are filed into it, and it is read checked."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fusionbench.console import say, warn
from fusionbench.errors import FusionbenchError
from fusionbench.files import write_text
from fusionbench.formatting import percent
from fusionbench.leaderboard.boards import Board, make_boards
from fusionbench.leaderboard.kept_answers import MAX_ANSWERS, SUFFIX, KeptAnswer, read_kept, write_kept
from fusionbench.leaderboard.reproduce import probes_command
from fusionbench.leaderboard.verify import Rescorer, checked_entry, conflicts, figures_that_differ
from fusionbench.runs import Entry, open_run, read_entry, save_entry
from fusionbench.runs.folder import ENTRY, LITE_ENTRY

ENTRIES = "entries"
ANSWERS = "answers"
OURS = "ours.txt"
"""Each line has the answers' hash and the slug of an entry that the maintainers ran. No entry can say so itself."""
MAX_ENTRIES = 5000
MOST_COPIED = 0.05
"""Rescoring needs every answer whole, so a run keeps none if a larger share of all its answers are copies."""

_MOST_REFUSALS_SHOWN = 20


def checked_entries(folder: Path) -> dict[Path, Entry]:
    """Return every entry of a leaderboard, or raise an error that names each one that is refused."""
    entries, refusals = {}, []
    for path in _entry_files(folder):
        try:
            entries[path] = checked_entry(path)
        except FusionbenchError as error:
            refusals.append(str(error))
    refusals += [f"{path} is refused: {why} (see {other}). Remove one." for path, other, why in conflicts(entries)]
    if len(refusals) > _MOST_REFUSALS_SHOWN:
        refusals[_MOST_REFUSALS_SHOWN:] = [f"... and {len(refusals) - _MOST_REFUSALS_SHOWN} more."]
    if refusals:
        raise FusionbenchError("\n".join(refusals))
    return entries


def boards_of(folder: Path, entries: Mapping[Path, Entry]) -> list[Board]:
    """Return the boards that a leaderboard's entries form."""
    listed = set(_read_ours(folder))
    return make_boards(entries.values(), {entry.slug for entry in entries.values() if _line_in_ours(entry) in listed})


def kept_files(folder: Path, entries: Iterable[Entry]) -> dict[str, Path]:
    """Return the files of the entries' kept answers, by slug. Each file must have its entry."""
    slugs, kept = {entry.slug for entry in entries}, dict[str, Path]()
    for path in _files(_beside_entries(folder, ANSWERS).rglob("*")):
        slug = path.name.removesuffix(SUFFIX)
        if slug not in slugs or kept.setdefault(slug, path) != path:
            raise FusionbenchError(f"{path} is refused: no entry has answers of this name, or two files do. Remove it.")
    return kept


def kept_answers_of(folder: Path, name: str) -> tuple[str, list[KeptAnswer]]:
    """Return an entry's slug and its kept answers. `name` is that slug, or the path of the answers' file."""
    entries = {entry.slug: entry for entry in checked_entries(folder).values()}
    kept, slug = kept_files(folder, entries.values()), Path(name).name.removesuffix(SUFFIX)
    if slug not in kept:
        raise FusionbenchError(f"{folder} keeps no answers called {slug}. Name a file under its {ANSWERS}/.")
    return slug, read_kept(kept[slug], entries[slug])


def entries_of(source: Path) -> list[Path]:
    """Return an entry file itself, or a run's entry and then the lite one that a full run contains."""
    if source.is_file():
        return [source]
    open_run(source)
    if not (source / ENTRY).is_file():
        raise FusionbenchError(f"{source} has no {ENTRY}. Write it with `fusionbench score {source}`.")
    return [path for path in (source / ENTRY, source / LITE_ENTRY) if path.is_file()]


def check_folder(
    folder: Path, rescorer: Rescorer, generations: Sequence[Path] = (), mark: bool = False, rescore_kept: bool = True
) -> list[Entry]:
    """Check all entries and their kept answers, and return the entries as they then are.

    Those that `generations` confirm are marked as rescored, and with `mark` so are those that kept answers confirm.
    """
    entries, marked = checked_entries(folder), dict[Path, Entry]()
    kept = kept_files(folder, entries.values())
    for path, entry in entries.items():
        if entry.slug not in kept:
            continue
        answers = read_kept(kept[entry.slug], entry)
        if rescore_kept and entry.signed.is_current:
            confirmed = rescorer.confirm_kept(kept[entry.slug], entry, answers)
            say(f"Scored again, the {len(answers):,} answers of {entry.model} give the figures of {path}.")
            if mark and entry.verification != confirmed.verification:
                marked[path] = confirmed
        else:
            why = "; only the release that made it can score them again" if rescore_kept else ""
            say(f"The {len(answers):,} answers of {entry.model} have the hash that {path} states{why}.")
    for source in generations:
        marked |= rescorer.confirm_generations(source, entries)
    for path, entry in marked.items():
        save_entry(path, entry)
        say(f"{path} agrees with its answers, and is marked as rescored.")
    return list((entries | marked).values())


def add_entries(
    sources: Sequence[Path],
    folder: Path,
    replace: bool = False,
    into: Path = Path(),
    keep_with: Rescorer | None = None,
    ours: bool = False,
) -> None:
    """File all of the runs' entries, or none, and say which boards they joined.

    New files go into the subfolder `into`, and one that is replaced stays where it is. `keep_with` scores the answers
    again in order to keep them. With `ours` the maintainers ran the models, and are the ones who just rescored them.
    """
    if into.is_absolute() or any(part.startswith(".") for part in into.parts):
        raise FusionbenchError(f"`--into` must name a folder inside {ENTRIES}/, such as `open-track`, not {into}.")
    if folder.is_file():
        raise FusionbenchError(f"{folder} is a file. Name the leaderboard's folder.")
    filed = {path: read_entry(path) for path in _entry_files(folder)} if folder.exists() else {}
    offers = _offers(sources, filed, _entries_folder(folder) / into, replace)
    new = {target: entry for target, (_, entry) in offers.items() if not _same_result(filed.get(target), entry)}
    sound = {path: entry for path, entry in filed.items() if entry.checksum == entry.content_hash()}
    for path, other, why in conflicts(sound | new):
        if path in new or other in new:
            raise FusionbenchError(f"Nothing was filed. {path} would be refused: {why} (see {other}).")
    answers = {target: _answers_to_keep(*offer, keep_with) for target, offer in offers.items()} if keep_with else {}

    for target, (_, entry) in offers.items():
        _file_answers(folder, into, entry, answers.get(target), is_new=target in new)
        is_rescored = ours and bool(answers.get(target))
        if target in new or is_rescored:
            sound[target] = entry.sealed(verification="rescored" if is_rescored else "self-reported")
            save_entry(target, sound[target])
        say(f"Filed {entry.model} as {target}." if target in new else f"{entry.model} is already filed as {target}.")
    added = [entry for _, entry in offers.values()]
    if ours:
        lines = {*_read_ours(folder), *(_line_in_ours(entry) for entry in added if entry.kind == "model")}
        write_text(_beside_entries(folder, OURS), "".join(f"{line}\n" for line in sorted(lines)))
    _say_boards(folder, boards_of(folder, sound), {entry.slug for entry in added})


def _offers(
    sources: Sequence[Path], filed: Mapping[Path, Entry], new_in: Path, replace: bool
) -> dict[Path, tuple[Path, Entry]]:
    """Return each offered entry with the file that it comes from, by the file that it goes to."""
    rows = {entry.identity: path for path, entry in filed.items()}
    offers: dict[Path, tuple[Path, Entry]] = {}
    for source in sources:
        own, *contained = entries_of(source)
        for path in (own, *contained):
            entry = checked_entry(path)
            target = rows.get(entry.identity) or new_in / f"{entry.slug}.json"
            rival = offers[target][1] if target in offers else None if replace else filed.get(target)
            doubled = f"{path} is doubled: {target} holds another result of the same model and settings."
            if rival is None or _same_result(rival, entry):
                offers[target] = path, entry
            elif path == own:
                raise FusionbenchError(f"{doubled} Use `--replace` to put this one in its place.")
            else:
                warn(f"{doubled} That one stays.")
    return offers


def _same_result(one: Entry | None, other: Entry) -> bool:
    """Return whether `one` is sound, and `other` is what scoring its answers again may give on any processor."""
    return one is not None and one.checksum == one.content_hash() and not figures_that_differ(one, other)


def _answers_to_keep(path: Path, entry: Entry, rescorer: Rescorer) -> list[KeptAnswer] | None:
    """Return the answers of an entry in its run folder, or None for a full run of which only the lite part is kept."""
    why_not = None
    if entry.kind != "model":
        why_not = "the humans and the probes are made of the dataset's recipes, which are not ours to publish"
    elif entry.prompts_from != "stock":
        why_not = "its prompts are its own, so nobody else could score it again"
    elif not entry.signed.is_current:
        why_not = "an earlier release scored it. Run `fusionbench score` on it first"
    elif (copied := (entry.copied_rate or 0) * entry.valid_rate) > MOST_COPIED:
        why_not = f"{percent(copied)} of them copy the dataset's recipes, which are not ours to publish"
    elif entry.answers > MAX_ANSWERS:
        why_not = f"it has {entry.answers:,}, and a leaderboard keeps up to {MAX_ANSWERS:,}"
        if path.name == ENTRY and path.with_name(LITE_ENTRY).is_file():
            say(f"Of the answers of {path}, only those of its lite entry are kept: {why_not}.")
            return None
    if why_not:
        raise FusionbenchError(f"The answers of {path} cannot be kept: {why_not}. Or file it without `--keep-answers`.")
    return rescorer.answers_of_run(path, entry)


def _file_answers(folder: Path, into: Path, entry: Entry, answers: list[KeptAnswer] | None, is_new: bool) -> None:
    """Write the entry's answers, or else remove those of the entry that it replaces."""
    name, answers_folder = entry.slug + SUFFIX, _beside_entries(folder, ANSWERS)
    earlier = next(answers_folder.rglob(name), None)
    if answers:
        path = earlier or answers_folder / into / name
        write_kept(path, answers)
        say(f"Kept its {len(answers):,} answers as {path}.")
    elif earlier and is_new:
        earlier.unlink()
        warn(f"Removed {earlier}, which belonged to the replaced entry. `--keep-answers` keeps new ones.")


def _say_boards(folder: Path, boards: Sequence[Board], slugs: set[str]) -> None:
    """Say on which boards the entries with these slugs stand, and what those boards still lack."""
    for board in boards:
        if not (rows := [row for row in board.rows if row.entry.slug in slugs]):
            continue
        where = f"the board “{board.title}” (board {board.id})"
        for row in rows:
            rank = f", at rank {row.standing} of {len(board.models)}" if row.place else ""
            say(f"{row.label} {'are' if row.entry.kind == 'human' else 'is'} on {where}{rank}.")
        if board.models and not board.track:
            say("That board is no track, so the site lists it under Experiments.")
        if board.lacks_references:
            say(f"It lacks the humans or the probes. To add them:\n{probes_command(board.first, folder)}")


def _entry_files(folder: Path) -> list[Path]:
    """Return whatever lies under `entries/`, so that a misnamed entry is refused and not passed over."""
    if folder.is_file():
        return [folder]
    if not folder.is_dir():
        raise FusionbenchError(
            f"There is no folder {folder}. Name the leaderboard's folder, or start one with `fusionbench leaderboard "
            "add RUN`."
        )
    files = _files({*folder.glob("*.json"), *_entries_folder(folder).rglob("*")})
    if len(files) > MAX_ENTRIES:
        raise FusionbenchError(f"{folder} holds {len(files):,} entries, and the most is {MAX_ENTRIES:,}. Split it.")
    return files


def _entries_folder(folder: Path) -> Path:
    """Return `entries/`, which the user may have named in the place of the leaderboard's folder."""
    return folder if folder.resolve().name == ENTRIES else folder / ENTRIES


def _beside_entries(folder: Path, name: str) -> Path:
    return folder.resolve().with_name(name) if _entries_folder(folder) == folder else folder / name


def _files(paths: Iterable[Path]) -> list[Path]:
    return sorted(p for p in paths if not p.is_dir() and not p.name.startswith(".") and p.name != "README.md")


def _read_ours(folder: Path) -> list[str]:
    path = _beside_entries(folder, OURS)
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.is_file() else []
    return ["  ".join(line.split()) for line in lines if line.strip()]


def _line_in_ours(entry: Entry) -> str:
    """Return the line that holds for these answers under this name and these settings, and for no others."""
    return f"{entry.generations_sha256}  {entry.slug}"

"""The functions that `import fusionbench` offers and the commands call.

Each imports the harness or the pages only when it is called, because those import lm-eval and matplotlib.
"""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import pandas as pd

from fusionbench.dataset import Dataset, load_dataset
from fusionbench.dataset.schema import NAMED
from fusionbench.errors import FusionbenchError
from fusionbench.harness.options import RunOptions as RunOptions
from fusionbench.metrics import KnowledgeBase, MetricSettings
from fusionbench.prompts import Reference
from fusionbench.runs import Run, open_run
from fusionbench.runs.merging import score_sources
from fusionbench.scoring.divergences import read_texts
from fusionbench.scoring.extensions import Distances, Extensions, Metrics
from fusionbench.text import STATUSES

if TYPE_CHECKING:
    from fusionbench.harness.config import RunConfig

Place: TypeAlias = str | PathLike[str]
"""A path. A `Run` is one too: that of its folder."""
Places: TypeAlias = Place | Iterable[Place]
NamedDataset: TypeAlias = str | Path | Dataset | None
Settings: TypeAlias = MetricSettings | Mapping[str, Any] | None
ModelArgs: TypeAlias = dict[str, Any] | str | None


def evaluate(model: Any, model_args: ModelArgs = None, *, out: Place, **options: Unpack[RunOptions]) -> Run:
    """Ask a model, store its answers in the folder `out` as they come, and score them. The same call resumes.

    `model` is the name of an lm-eval backend with its `model_args`, an lm-eval `LM`, a loaded transformers model, or
    a function from a list of prompts to a list of answers. `RunOptions` lists the other keyword arguments, such as
    `task`, `dataset`, `prompts`, `metrics`, `distances` and `seed`.
    """
    from fusionbench.harness import session

    session.run(_config(model, model_args, options), _path_of(out))
    return open_run(_path_of(out))


def generate(model: Any, model_args: ModelArgs = None, *, out: Place, **options: Unpack[RunOptions]) -> Path:
    """Do as `evaluate` does, but leave the scoring to `score`, and return the folder."""
    from fusionbench.harness import session

    session.run(_config(model, model_args, options), _path_of(out), score=False)
    return _path_of(out)


def estimate(
    model: Any, model_args: ModelArgs = None, *, out: Place | None = None, **options: Unpack[RunOptions]
) -> str:
    """Return how many prompts and tokens `evaluate` would take, without loading the model."""
    from fusionbench.harness import session

    return session.estimate(_config(model, model_args, options), None if out is None else _path_of(out))


def score(
    generations: Places | pd.DataFrame | None = None,
    dataset: NamedDataset = None,
    out: Place | None = None,
    *,
    human: bool = False,
    model: str | None = None,
    metrics: Metrics = None,
    distances: Distances = None,
    settings: Settings = None,
    convention: str | None = None,
    skip_unknown: bool = False,
    jobs: int | None = None,
) -> Run:
    """Score saved answers into the run folder `out`, or with `human` the dataset's own variations.

    `generations` is a DataFrame or a table's path, with the columns `dish`, `country` and `text`, or a run, or a list
    of the shards of one run. Without `out`, a run is scored again in its own folder. `model` names the writer, and
    `skip_unknown` leaves out rows whose dish or country is unknown. The other arguments are as in `RunOptions`.
    """
    paths = [] if generations is None or isinstance(generations, pd.DataFrame) else _paths_of(generations)
    if human == (bool(paths) or isinstance(generations, pd.DataFrame)):
        raise FusionbenchError("Give either GENERATIONS or `--human`. See `fusionbench score --help`.")
    if out is None and not (len(paths) == 1 and paths[0].is_dir()):
        raise FusionbenchError("Name the run folder to write with `--out`.")

    return score_sources(
        generations if isinstance(generations, pd.DataFrame) else paths,
        paths[0] if out is None else _path_of(out),
        dataset_name=_dataset_name(dataset),
        model=model,
        settings=MetricSettings.of(settings, convention).model_dump(exclude_unset=True),
        skip_unknown=skip_unknown,
        jobs=jobs,
        extensions=Extensions.of(metrics, distances),
    )


def divergences(
    answers: str | Iterable[str | None],
    references: Iterable[str | Reference],
    settings: Settings = None,
    convention: str | None = None,
) -> pd.DataFrame:
    """Return the five divergences of each answer from the references, and its `status`. Both sides are raw text.

    Each text is read as a model's answer is, so a title and a list of ingredients may be there or not. An answer that
    is no valid recipe gets NaN, and its `status` says why. There must be two references or more, all valid.
    """
    chosen = MetricSettings.of(settings, convention)
    known, given = _read(references, "reference"), _read(answers, "answer")
    for number, (status, _) in enumerate(known, start=1):
        if status != "ok":
            raise FusionbenchError(f"Reference {number} cannot be used ({status}). {STATUSES[status]}")
    base = KnowledgeBase([lemmas for _, lemmas in known], settings=chosen)
    table = base.score([lemmas for _, lemmas in given]).assign(status=pd.array([status for status, _ in given], "str"))
    return table.set_axis(answers.index) if isinstance(answers, pd.Series) else table


def compare(runs: Places, baseline: Places | None = None, dataset: NamedDataset = None) -> pd.DataFrame:
    """Set runs against a baseline, by default the last of them. The table has a row for each experiment and score.

    Runs that differ only in their seed are pooled into one experiment. `fusion_score` is paired on all prompts and
    judged by its own p, as on a board. The other scores are paired on the answers that both sides have, and judged by
    `p_holm`, which is corrected over the table. `dataset` says where the runs' dataset is now, if it has moved.
    """
    from fusionbench.pages.comparison import compare_runs

    opened = _runs_of(runs)
    if not opened:
        raise FusionbenchError("Name at least one scored run to compare.")
    return compare_runs(opened, (baseline is not None and _runs_of(baseline)) or opened[-1:], _dataset_name(dataset))


def format_comparison(table: pd.DataFrame, format: str = "text") -> str:
    """Return a table from `compare` as `text`, `markdown`, `csv` or `latex`. Its rows may be filtered first."""
    from fusionbench.pages import comparison

    return comparison.format_comparison(table, format)


def write_report(
    runs: Places, out: Place | None = None, dataset: NamedDataset = None, labels: Sequence[str] | None = None
) -> Path:
    """Write the report on up to 12 runs, in `out` or else in the first run's folder, and return the page's path.

    `labels` name the runs, one for each in order. `dataset` says where the runs' dataset is now, if it has moved.
    """
    from fusionbench.pages import report

    return report.write_report(_paths_of(runs), None if out is None else _path_of(out), _dataset_name(dataset), labels)


def _config(model: Any, model_args: ModelArgs, options: RunOptions) -> "RunConfig":
    from fusionbench.harness.config import RunConfig

    return RunConfig.of(model, model_args, {**options, "dataset": _dataset_name(options.get("dataset"))})


def _read(texts: Any, what: str) -> list[tuple[str, list[str]]]:
    """Return the status and the lemmas of each text."""
    if isinstance(texts, pd.DataFrame | dict) or not isinstance(texts, Iterable | Reference):
        raise FusionbenchError(f"Give the {what}s as a list of texts, not a {type(texts).__name__}.")
    raw = []
    for text in [texts] if isinstance(texts, str | Reference) else texts:
        if not isinstance(text, str | Reference) and pd.isna(text) is not True:
            raise FusionbenchError(f"Each {what} must be raw text, and one is a {type(text).__name__}.")
        raw.append(str(text) if isinstance(text, str | Reference) else "")
    return [(recipe.status, lemmas) for recipe, lemmas in read_texts(raw)]


def _path_of(given: Place) -> Path:
    if not isinstance(given, str | PathLike):
        raise FusionbenchError(f"A path or a run is needed here, not a {type(given).__name__}.")
    return Path(given).expanduser()


def _paths_of(given: Places) -> list[Path]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(map(_path_of, given if several else [given]))  # type: ignore[arg-type]


def _runs_of(given: Places) -> list[Run]:
    """Return the runs opened anew, since a folder may have been scored again."""
    return list(map(open_run, _paths_of(given)))


def _dataset_name(given: NamedDataset) -> str | None:
    """Return the name under which a run can find the dataset again. A loaded one must have such a name."""
    if not isinstance(given, Dataset):
        return None if given is None else str(given)
    name = f"{given.name}@{given.revision}" if given.revision else given.name
    if given.revision or name in NAMED:
        again = load_dataset(name)
        if all(getattr(given, part).equals(getattr(again, part)) for part in ("dishes", "recipes", "distances")):
            return name
    raise FusionbenchError(
        f"A run must be able to find its dataset again, and this {given.name} is not a named one as it was loaded. "
        "Give its folder, or choose cells with `countries`, `regions` and `dishes`."
    )

"""What a run asks: a task's prompts on its dataset, how each is laid out, and the record of the request."""

import copy
import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from fusionbench.console import warn
from fusionbench.dataset import Dataset, default_dataset, load_dataset
from fusionbench.errors import FusionbenchError
from fusionbench.harness import identity
from fusionbench.harness.config import END_TOKEN, FUNCTION, RunConfig
from fusionbench.harness.decoding import decoding_label, under_our_names
from fusionbench.prompts import KEY, Prompts, Subset, among, answer_prefix, answer_text
from fusionbench.prompts.subset import in_shard, parse_shard
from fusionbench.runs import DatasetRef, RunInfo
from fusionbench.runs.info import UNKNOWN, PromptSource, short_hash
from fusionbench.scoring import Scorer
from fusionbench.text import load_lemmatizer

Key = tuple[str, ...]
"""A prompt's dish, country and variant."""
Chat = list[dict[str, str]]

LONGEST = 256
"""How many of the prompts with the most characters are searched for the one with the most tokens."""

_BATCH = 4096


class Questions:
    """A task's prompts on its dataset, whatever the model."""

    def __init__(self, config: RunConfig, dataset: Dataset) -> None:
        options, self.dataset = config.options, dataset
        self.prompts = prompts = Prompts.of(options.get("prompts"))
        per_dish = options.get("variants_per_dish") or 1
        whole = Subset.lite(per_dish, prompts.variants) if config.asks == "lite" else Subset(config.asks)
        self.subset = whole.sliced(dataset, options.get("countries"), options.get("regions"), options.get("dishes"))
        self.keys = self.subset.keys(dataset, None if prompts.is_stock else prompts.variants)
        """All the task's, before any limit or shard."""
        self.hash = prompts.hash(dataset, self.keys)
        self.source: PromptSource = prompts.source

    def table(self, keys: pd.DataFrame) -> pd.DataFrame:
        """Return `keys` with the column `prompt`."""
        return self.prompts.table(self.dataset, keys)

    def share(self, config: RunConfig) -> pd.DataFrame:
        """Return the keys within a run's shard and limit."""
        shard, limit = _shard(config), config.options.get("limit")
        own = in_shard(self.keys, shard)
        if limit is not None:
            # The task's first N, so that shards under one limit add up to a single run under it.
            own = own[among(own, self.keys.head(limit))]
        if own.empty:
            raise FusionbenchError(f"Shard {shard} has none of the first {limit} prompts. Raise `--limit`.")
        return own

    def longest(self) -> list[str]:
        """Return the longest prompts of the whole task, so that every shard and restart comes to one signature."""
        batches = (self.keys.iloc[start : start + _BATCH] for start in range(0, len(self.keys), _BATCH))
        return heapq.nlargest(LONGEST, (prompt for keys in batches for prompt in self.table(keys)["prompt"]), key=len)

    def layout(self, config: RunConfig) -> "Layout":
        """Return the layout with a run's system prompt and examples."""
        system, shots = config.options.get("system_instruction") or "", config.options.get("num_fewshot", 0)
        return Layout(system, _examples(shots, self.prompts), self.prompts.answer_prefix)

    def rewritten(self, texts: Mapping[Key, str], layout: object) -> "Questions":
        """Return the questions as a user's task file asks them. `layout` is whatever else it changes, or None."""
        stock = self.table(self.keys)[[*KEY, "prompt"]].to_numpy()
        if layout is None and all(texts.get(tuple(key), prompt) == prompt for *key, prompt in stock):
            return self
        if not self.prompts.is_stock:
            raise FusionbenchError("Both the task file and the option `prompts` change the prompts. Use one of them.")
        own = copy.copy(self)
        own.prompts = Prompts.from_function(
            lambda cell: texts.get((cell.dish_id, cell.country_code, cell.variant.id), cell.prompt)
        )
        own.hash, own.source = short_hash((own.prompts.hash(self.dataset, self.keys), layout)), "task"
        return own

    def load_scorers(self, config: RunConfig) -> None:
        """Load whatever scoring needs, so that a missing piece fails before the first token."""
        load_lemmatizer()
        Scorer(self.dataset, config.settings).humans(text=False)

    def requested(self, config: RunConfig) -> RunInfo:
        """Return the record of the run as it is asked for, before a backend has had its say."""
        options, is_function = config.options, config.backend == FUNCTION
        seed = config.chosen_seed if is_function else config.seed if config.decoding["do_sample"] else None
        if seed is None and options.get("seed") not in (None, config.model_args.get("seed")):
            warn("This decoding is greedy, so the seed changes nothing. Decoding `sampled` uses it.")
        arguments = config.model_args | ({END_TOKEN: config.end_token} if config.end_token else {})
        if seed is not None:
            # A sampled run's seed has a field of its own, so that runs which differ only in it can be pooled.
            arguments.pop("seed", None)
        shared, hashed = identity.split_arguments(arguments)
        decoding = UNKNOWN if is_function else decoding_label(config.decoding, options.get("reasoning_tokens") or 0)
        changes = {name: value for name, value in under_our_names(config.gen_kwargs).items() if name != "seed"}
        system = options.get("system_instruction")
        return RunInfo(
            model=config.model_name(),
            model_id=identity.model_id(config.model_args),
            model_hash=config.model_hash(),
            backend=config.backend,
            versions=identity.engine_versions(config.backend),
            batch_size=config.batch_size or "1",
            chat_template=None if is_function else config.chat_template,
            model_args=shared,
            other_args=hashed,
            dataset=DatasetRef.of(self.dataset, config.source),
            subset=str(self.subset),
            shard=_shard(config),
            prompts=self.hash,
            prompts_from=self.source,
            saw_references=self.prompts.saw_references,
            decoding=decoding,
            requested_decoding=decoding,
            gen_kwargs=identity.shareable(changes),
            seed=seed,
            seed_per_prompt=True,
            system_prompt=short_hash(system) if system else None,
            fewshot=options.get("num_fewshot", 0),
            settings=config.settings,
        )


def dataset_for(config: RunConfig, under_lm_eval: bool = False) -> Dataset:
    """Return the task's dataset. Where GlobalFusion cannot be had, the error shows the way to the open track."""
    try:
        return load_dataset(config.source)
    except FusionbenchError as error:
        if (config.source or default_dataset()) == "globalfusion":
            error.add_note(
                "The open track needs no GlobalFusion, and asks 1,000 prompts where the paper track on `open2` asks "
                f"138,600. This command runs it with your model:\n  {config.open_track_command(under_lm_eval)}"
            )
        raise


def key_of(doc: Mapping[Any, Any]) -> Key:
    return tuple(doc[name] for name in KEY)


def _shard(config: RunConfig) -> str | None:
    shard = config.options.get("shard")
    return parse_shard(shard) if shard else None


@dataclass(frozen=True)
class Layout:
    """How a prompt stands with its system prompt, its examples and the start of its answer, as lm-eval has it."""

    system: str = ""
    examples: tuple[tuple[str, str], ...] = ()
    prefix: str = ""
    """What the answer is started with."""
    examples_as_turns: bool = True
    has_system_role: bool = True
    target_delimiter: str = "\n"
    fewshot_delimiter: str = "\n\n"

    def text(self, prompt: str, description: str = "") -> str:
        """Return the text for a model without a chat template. `description` is a task file's system prompt."""
        return self._system(description) + self._shown() + _joined(prompt, self.prefix, self.target_delimiter)

    def chat(self, prompt: str, description: str = "") -> Chat:
        turns = []
        if self.examples_as_turns:
            for question, answer in self.examples:
                turns += [("user", question), ("assistant", self._started(answer))]
        turns.append(("user", prompt if self.examples_as_turns else self._shown() + prompt))
        turns += [("assistant", self.prefix)] if self.prefix else []
        if (system := self._system(description)) and self.has_system_role:
            turns.insert(0, ("system", system))
        elif system:
            turns[0] = ("user", f"{system}\n\n{turns[0][1]}")
        return [{"role": role, "content": content} for role, content in turns]

    def _system(self, description: str) -> str:
        return _joined(self.system, description, self.fewshot_delimiter)

    def _shown(self) -> str:
        return "".join(
            question + self.target_delimiter + self._started(answer) + self.fewshot_delimiter
            for question, answer in self.examples
        )

    def _started(self, answer: str) -> str:
        return _joined(self.prefix, answer.removeprefix(answer_prefix()).strip(), " ") if self.prefix else answer


def _examples(wanted: int, prompts: Prompts) -> tuple[tuple[str, str], ...]:
    """Return few-shot examples: a foreign variation of each dish of the model-written sample, with its prompt."""
    if not wanted:
        return ()
    sample = load_dataset("sample")
    recipes = sample.recipes.merge(sample.dishes, on="dish_id")
    chosen = recipes[recipes["country"] != recipes["origin"]].drop_duplicates("dish_id").to_dict("records")
    if not 0 < wanted <= len(chosen):
        raise FusionbenchError(f"There are {len(chosen)} few-shot examples, not {wanted}. Change `--num_fewshot`.")
    return tuple(
        (
            prompts.render(prompts.variants[0], row["name"], row["origin"], row["country"]),
            answer_text(row["title"], row["ingredients"], row["instructions"]).strip(),
        )
        for row in chosen[:wanted]
    )


def _joined(first: str, second: str, delimiter: str) -> str:
    apart = not first or not second or first[-1].isspace() or second[0].isspace()
    return first + ("" if apart else delimiter) + second

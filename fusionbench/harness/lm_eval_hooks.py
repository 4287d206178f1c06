"""Every use of lm-eval's internals. The rest of the package knows `LM`, `get_model` and a task's public hooks.

lm-eval tells a task nothing about the model, so the model and the command line are read from the calling frames.
"""

import argparse
import copy
import inspect
import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import yaml
from lm_eval._cli.utils import MergeDictAction
from lm_eval.api import model as interface
from lm_eval.utils import simple_parse_args_string

from fusionbench.errors import FusionbenchError

_API_CLASSES = {"AnthropicChat": "anthropic", "LocalChatCompletion": "chat", "LocalCompletionsAPI": "completions"}
_API_METHODS = ("_create_payload", "parse_generations", "generate_until")
_API_MODULES = ("lm_eval.models.api_models", "lm_eval.models.openai_completions", "lm_eval.models.anthropic_llms")
_API_ATTRIBUTES = ("model_call", "create_message", "_concurrent", "_batch_size", "_eos_string")


# The evaluation around a task


@dataclass(frozen=True)
class Caller:
    """What is known about the evaluation that a task is part of."""

    lm: Any = None
    backend: str | None = None
    model_args: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    tracker: Any = None
    command_line: bool = False
    chose_batch_size: bool = True

    @property
    def output_path(self) -> Path | None:
        if output := getattr(self.tracker, "output_path", None):
            return Path(output).parent if str(output).endswith(".json") else Path(output)
        return None


def find_caller() -> Caller:
    """Return what the frames of lm-eval above this call know."""
    found: dict[str, Any] = {}
    for names in _lm_eval_frames():
        if isinstance(backend_of(names.get("lm")), interface.LM):
            found.setdefault("lm", names["lm"])
        if isinstance(names.get("model"), str):
            arguments = names.get("model_args") or {}
            parsed = simple_parse_args_string(arguments) if isinstance(arguments, str) else arguments
            found |= {"backend": names["model"], "model_args": dict(parsed)}
        if "torch_random_seed" in names:
            found["seed"] = names["torch_random_seed"]
        if names.get("evaluation_tracker"):
            found["tracker"] = names["evaluation_tracker"]
        if hasattr(names.get("args"), "tasks") and "cfg" in names:
            found |= {"command_line": True, "chose_batch_size": _names_batch_size(names["args"])}
    return Caller(**found)


def find_command_line() -> Any:
    """Return lm_eval's parsed command line, or None if lm-eval was called from Python."""
    configs = (names.get("cfg") for names in _lm_eval_frames())
    return next((config for config in configs if hasattr(config, "model_args")), None)


def typed_arguments() -> list[dict[str, Any]]:
    """Return the very dictionaries that hold `--model_args` and `--gen_kwargs` of lm_eval's command line, if any."""
    typed = find_command_line()
    return [one for one in (typed.model_args, typed.gen_kwargs) if isinstance(one, dict)] if typed else []


def parse_arguments(typed: str | Mapping[str, Any] | None, flag: str) -> dict[str, Any]:
    """Return `name=value,...` or a JSON object as lm_eval's own parser reads it. A mapping is taken as it is."""
    if not isinstance(typed, str):
        return dict(typed or {})

    def refuse(_message: str) -> NoReturn:
        raise FusionbenchError(
            f"`{flag}` must be `name=value,name=value` or a JSON object. A value with braces needs the second form."
        ) from None

    namespace = argparse.Namespace()
    try:
        MergeDictAction([], "parsed")(SimpleNamespace(error=refuse), namespace, [typed.strip()])
    except (ValueError, RecursionError) as error:
        refuse(str(error))
    return {name.strip(): value for name, value in namespace.parsed.items()}


def only_predicts(task: Any) -> bool:
    return "bypass" in task._metric_fn_list


def figures_being_collected() -> dict[str, Any]:
    """Return a task's row of the results, keyed `METRIC,FILTER`, while lm-eval asks for the task's config."""
    return next((names["agg_metrics"] for names in _lm_eval_frames() if "agg_metrics" in names), {})


def amend_results_file(caller: Caller, amended: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
    """Have lm-eval save `amended(results)`. The printed table, which gives every key a row, stays as it is."""
    if caller.tracker:
        save = caller.tracker.save_results_aggregated
        caller.tracker.save_results_aggregated = lambda results, *args, **named: save(amended(results), *args, **named)


def filter_log(hidden: Callable[[Any], Any]) -> None:
    """Pass lm-eval's log, which quotes the model's arguments, through `hidden`."""

    def hide(record: logging.LogRecord) -> bool:
        record.msg, record.args = hidden(record.msg), hidden(record.args)
        return True

    for name in ("lm_eval.evaluator", "lm_eval._cli.run", _API_MODULES[0]):
        logging.getLogger(name).addFilter(hide)


class Interception:
    """Sends one task's requests to `answer`, and all others to the model as before."""

    def __init__(self, lm: Any, requests: Sequence[Any], answer: Callable[[list[Any]], list[str]]) -> None:
        self._lm, self._answer, self._ours = lm, answer, set(map(id, requests))
        self._replaced, self._generate = vars(lm).get("generate_until"), lm.generate_until
        lm.generate_until = self

    def __call__(self, requests: list[Any], **kwargs: Any) -> list[str]:
        ours = [request for request in requests if id(request) in self._ours]
        others = [request for request in requests if id(request) not in self._ours]
        answers = iter(self._answer(ours) if ours else [])
        other_answers = iter(self._generate(others, **kwargs) if others else [])
        return [next(answers if id(request) in self._ours else other_answers) for request in requests]

    def end(self) -> None:
        """Restore the model. Several tasks' interceptions nest, and the first to end removes all."""
        current = vars(self._lm).pop("generate_until", None)
        while isinstance(current, Interception):
            current = current._replaced
        if current is not None:
            self._lm.generate_until = current


def from_first_rank(lm: Any, value: Any) -> Any:
    """Return rank 0's `value` on every rank. lm-eval offers a gather to any rank, but no broadcast."""
    for rank in range(1, lm.world_size):
        gathered = lm.gather_object(value if lm.rank == 0 else None, dst=rank)
        if rank == lm.rank:
            value = gathered[0]
    return value


def _lm_eval_frames() -> Iterator[Mapping[str, Any]]:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__", "").startswith("lm_eval."):
            yield frame.f_locals


def _names_batch_size(args: Any) -> bool:
    """Return whether a flag or a line in `--config` chose the batch size. The default of 1 is no choice."""
    config = getattr(args, "config", None)
    return hasattr(args, "batch_size") or bool(config and "batch_size" in yaml.safe_load(Path(config).read_bytes()))


# Any backend


def backend_of(lm: Any) -> Any:
    return lm.lm if is_a(lm, "CachingLM") else lm


def is_a(lm: Any, class_name: str) -> bool:
    """Return whether `lm` is of a class with this name, because importing a backend's class imports its engine."""
    return any(base.__name__ == class_name for base in type(lm).__mro__)


def local_engine(lm: Any) -> str | None:
    return next((name for name, kind in [("vllm", "VLLM"), ("hf", "HFLM")] if is_a(lm, kind)), None)


def is_stock_engine(lm: Any) -> bool:
    """Return whether the model generates with lm-eval's own code, and not with that of a user's subclass."""
    return bool(type(lm).generate_until.__module__.startswith("lm_eval."))


def picks_its_own_settings(lm: Any) -> bool:
    """Return whether this is one of lm-eval's backends that pass on only some settings, such as `gguf`."""
    module = getattr(getattr(type(lm), "generate_until", None), "__module__", "")
    return module.startswith("lm_eval.models.") and not any(name in module for name in ("sglang", "dummy", "api_"))


def loaded_name(lm: Any) -> str | None:
    """Return the name of a model that was handed to lm-eval already loaded."""
    of_vllm = getattr(lm, "model_args", {}).get("model") if is_a(lm, "VLLM") else None
    names = (getattr(getattr(lm, "_config", None), "_name_or_path", None), getattr(lm, "model", None), of_vllm)
    return next((name for name in names if name and isinstance(name, str)), None)


def untie_output_layer(lm: Any) -> None:
    """Give a model of the `hf` backend its own output layer back, if lm-eval put the embedding in its place.

    transformers 5 keeps a checkpoint's own layer even where the config asks for a tied one, as every T5's does.
    lm-eval ties the two all the same, and the model then writes nonsense.
    """
    model = lm.model.get_base_model() if hasattr(lm.model, "get_base_model") else lm.model
    if not hasattr(model, "all_tied_weights_keys"):
        return
    kept_apart = model.get_expanded_tied_weights_keys(all_submodels=True).keys() - model.all_tied_weights_keys.keys()
    if not kept_apart or (layer := model.get_output_embeddings()).weight is not model.get_input_embeddings().weight:
        return
    if not isinstance(lm.pretrained, str):
        raise FusionbenchError(
            "lm-eval has replaced the model's output layer by its embedding. Load the model again, and pass it to "
            "`fusionbench.evaluate`, or give lm-eval its name."
        )
    saved = type(model).from_pretrained(lm.pretrained, revision=lm.revision, dtype=model.dtype)
    layer.weight = saved.get_output_embeddings().to(layer.weight.device).weight


def batch_size_of(lm: Any) -> str | None:
    size = getattr(lm, "batch_size", None) or getattr(lm, "_batch_size", None)
    return str(size) if size else None


@contextmanager
def replaced(owner: Any, **values: Any) -> Iterator[None]:
    """Set attributes for our own requests only: other tasks in the same evaluation see the model as it was."""
    before = {name: vars(owner)[name] for name in values if name in vars(owner)}
    vars(owner).update(values)
    try:
        yield
    finally:
        for name in values:
            del vars(owner)[name]
        vars(owner).update(before)


class Cache:
    """The database of `--use_cache`, under keys that name the model. Without that flag it keeps nothing."""

    def __init__(self, lm: Any) -> None:
        self._database = lm.dbdict if is_a(lm, "CachingLM") else None

    def __bool__(self) -> bool:
        return self._database is not None

    def get(self, key: Sequence[Any]) -> Any:
        return None if self._database is None else self._database.get(interface.hash_args("fusionbench", key))

    def put(self, key: Sequence[Any], value: Any) -> None:
        if self._database is not None:
            self._database[interface.hash_args("fusionbench", key)] = value


# hf and vLLM


@contextmanager
def each_batch(lm: Any, run: Callable[..., Any], found: Callable[[str, str], None]) -> Iterator[None]:
    """Send each call of the engine through `run(generate, **call)`, and then call `found(prompt, text)` per answer."""
    generate = lm._model_generate

    def observed(*args: Any, **call: Any) -> Any:
        return run(partial(generate, *args), **call)

    cache_hook = SimpleNamespace(add_partial=lambda _kind, request, text: found(request[0], text))
    with replaced(lm, _model_generate=observed, cache_hook=cache_hook):
        yield


# API backends


def api_kind(lm: Any) -> str | None:
    """Return `anthropic`, `chat` or `completions`, for one of lm-eval's API backends or a subclass."""
    return next((kind for name, kind in _API_CLASSES.items() if is_a(lm, name)), None)


def is_stock_api(lm: Any) -> bool:
    """Return whether `Api` can drive it: a subclass with requests or replies of its own cannot be."""
    own = any(getattr(getattr(type(lm), name, None), "__module__", "") not in _API_MODULES for name in _API_METHODS)
    return bool(api_kind(lm)) and not own and all(hasattr(lm, name) for name in _API_ATTRIBUTES)


class Api:
    """An API backend as a client: it keeps its address, key, certificates and time-out, and posts our bodies."""

    def __init__(self, lm: Any) -> None:
        self.model: str | None = lm.model
        self.url: str = lm.base_url or ""
        self.headers: dict[str, str] = lm.header
        self.at_once: int = max(1, lm._concurrent) * lm._batch_size
        self.eos_string: str | None = lm._eos_string
        self.tokenizer = lm.tokenizer if lm.tokenizer_backend == "huggingface" and lm.tokenized_requests else None
        self._client = client = copy.copy(lm)
        client.create_message = lambda messages, **_: messages
        client._create_payload = lambda _messages, gen_kwargs, **_: gen_kwargs

    def post(self, body: dict[str, Any]) -> Any:
        """Return the reply's JSON. An error that came from the server has a `response` or a `status_code`."""
        return self._client.model_call([], generate=True, gen_kwargs=body)

    @staticmethod
    def as_context(chat: list[dict[str, str]]) -> Any:
        """Return a chat as lm-eval's requests carry it."""
        from lm_eval.models.api_models import JsonChatStr

        return JsonChatStr(json.dumps(chat, ensure_ascii=False))

    @staticmethod
    def as_chat(context: Any) -> Any:
        return json.loads(context.prompt)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with ExitStack() as mends:
            # lm-eval would announce a retry after each refusal, and litellm would drop refused settings unseen.
            for module in {_API_MODULES[0], type(self._client).model_call.__module__}:
                mends.enter_context(replaced(logging.getLogger(module), disabled=True))
            if litellm := getattr(self._client, "_litellm", None):
                mends.enter_context(replaced(litellm, drop_params=False))
            yield

"""What each kind of model must be told so that a run's settings take effect, and what it tells of its answers."""

import os
import random
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import asdict, replace
from functools import cache
from importlib.util import find_spec
from itertools import takewhile
from typing import Any

import numpy as np
from lm_eval.api.instance import Instance
from lm_eval.api.registry import get_model

from fusionbench.console import say, warn
from fusionbench.errors import FusionbenchError, missing_extra
from fusionbench.harness import lm_eval_hooks as hooks
from fusionbench.harness import reasoning
from fusionbench.harness.config import RunConfig, is_transformers
from fusionbench.harness.decoding import LENGTH, PLAIN, ROOMS, Settings, extras, prompt_seed, reasoning_room, seeded
from fusionbench.harness.identity import cached_revision
from fusionbench.harness.questions import Chat, Key, Layout, key_of
from fusionbench.prompts import KEY
from fusionbench.runs import Answer, RunInfo
from fusionbench.runs.info import short_hash
from fusionbench.runs.signature import PROVIDER

Keep = Callable[[dict[Key, Answer]], None]
"""Takes answers as soon as they are known, so that a later failure does not lose them."""

TRIAL_QUESTION = "Name a vegetable, in one word."

_MAY_REASON = re.compile(r"think|reasoning|thought", re.I)
_NVML = "PYTORCH_NVML_BASED_CUDA_CHECK"


class Backend:
    """Any lm-eval `LM`, through its public interface alone. The other backends refine this one."""

    least_chunk = 256
    caches_prefixes = True
    """Whether it gains from a chunk that ends where a group of similar prompts ends."""

    def __init__(self, lm: Any, config: RunConfig, requested: RunInfo, earlier: RunInfo | None) -> None:
        """`earlier` is the record of the answers so far, in a run that goes on as it began."""
        self.lm, self._cache = hooks.backend_of(lm), hooks.Cache(lm)
        self._config, self._earlier = config, earlier
        self._seed_per_prompt = (earlier or requested).seed_per_prompt
        known = {"revision": self._revision(), "seed_per_prompt": self._seed_per_prompt}
        self._requested = requested.model_copy(update=known)
        self._chose_room = "reasoning_tokens" in config.options
        self._room = reasoning_room((earlier or requested).decoding)
        self._markers, self._reasons = reasoning.Markers(), False
        self._layout = Layout()
        self._effective: Settings | None = config.decoding
        self._dropped: list[str] = []
        self._cut_at: int | None = None
        self._served: str | None = None
        self._advised = False

    # Before the first prompt

    def prepare(self, layout: Layout, longest: Sequence[str]) -> None:
        """Find out whether the model reasons and what it does with the settings. `longest` are the task's prompts."""
        self._check_template()
        if self._config.chat_template and (layout.system or self._requested.prompts_from == "task"):
            layout = replace(layout, has_system_role=self._has_system_role())
            if layout.system and not layout.has_system_role:
                say("The chat template has no system role, so the system prompt opens the user's message.")
        self._layout = replace(layout, prefix="")
        closing, self._markers = self._end_token(), self._own_markers()
        if closing:
            self._markers = replace(self._markers, closing=closing)
        self._reasons = bool(closing or self._room)
        self._check_settings()
        if not self._chose_room and not self._earlier and (self._reasons or self._is_seen_to_reason()):
            self._make_room(longest)
        # An answer that is started with `Title:` leaves no place for reasoning.
        if self._starts_answer and not self._reasons:
            self._layout = layout
        self._check_context(longest)

    @property
    def info(self) -> RunInfo:
        """The record of the run as this backend really makes it."""
        return self._config.record(
            self._requested, self._effective, self._sent, self._dropped, self._room, self._cut_at
        )

    @property
    def kwargs(self) -> Settings:
        """The generation settings of each request, as lm-eval names them."""
        return self._config.decoding | {LENGTH: self._config.answer_tokens + self._room}

    @property
    def chunk_size(self) -> int:
        size = hooks.batch_size_of(self.lm) or ""
        batch = int(size) if size.isdigit() else 1
        return -(-self.least_chunk // batch) * batch

    def context(self, prompt: str, description: str = "") -> Any:
        """Return the prompt as the backend takes it. `description` is a task file's system prompt."""
        return self._laid_out(self._layout, prompt, description)

    def request(self, doc: Mapping[Any, Any], context: Any) -> Instance:
        """Return lm-eval's request for one prompt, with that prompt's own seed."""
        kwargs = seeded(self.kwargs, key_of(doc)) if self._seed_per_prompt else self.kwargs
        return Instance("generate_until", doc, (context, kwargs), 0, (self._config.options.get("task"), 0, 1))

    # Answering

    def answer(self, requests: Sequence[Instance], keep: Keep) -> None:
        """Hand each request's answer to `keep`, from the cache or from the model."""
        by_key = {key_of(request.doc): request for request in requests}
        cached = {key: answer for key, request in by_key.items() if (answer := self._cached(request))}
        if cached:
            keep(cached)

        def finished(raw: dict[Key, Answer]) -> None:
            answers = {key: self._finished(answer, by_key[key].args[0]) for key, answer in raw.items()}
            for key, answer in answers.items() if self._cache else ():
                self._cache.put(self._cache_key(by_key[key]), asdict(answer))
            keep(answers)

        if left := [request for request in requests if key_of(request.doc) not in cached]:
            self._generate(left, finished)

    def finish(self, keep: Keep) -> None:
        """End a run, and raise if `answer` passed over any request."""

    def _generate(self, requests: Sequence[Instance], keep: Keep) -> None:
        texts = self._texts(requests)
        keep({key_of(request.doc): Answer(text) for request, text in zip(requests, texts, strict=True)})

    def _texts(self, requests: Sequence[Instance]) -> list[str]:
        if self._config.decoding["do_sample"]:
            self._reseed(requests)
        with ExitStack() as mends:
            if getattr(self.lm, "think_end_token", None):
                mends.enter_context(hooks.replaced(self.lm, think_end_token=None))
            texts = list(self.lm.generate_until(list(requests)))
        if len(texts) != len(requests) or not all(isinstance(text, str) for text in texts):
            raise FusionbenchError(f"The backend did not return one text for each of {len(requests)} prompts.")
        return texts

    def _reseed(self, requests: Sequence[Instance]) -> None:
        """Seed the global generators for each chunk anew, so that a resumed run draws what an unbroken one would."""
        seed = int(short_hash((self._config.seed, requests[0].args[0])), 16)
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)

    def _finished(self, answer: Answer, context: Any) -> Answer:
        """Return the answer as it is stored, with its reasoning marked."""
        answer = self._markers.marked(answer, self._markers.opened_by(context), self._reasons)
        ran_out = self._room and answer.finish_reason == "length" and reasoning.is_unfinished(answer.text)
        if ran_out and not self._advised:
            self._advised = True
            warn(
                f"An answer was still reasoning after its {self._room:,} tokens for that, and counts as invalid. If "
                "many are, start anew with more `--reasoning-tokens` (`reasoning_tokens` in `--metadata`)."
            )
        return answer

    def _cached(self, request: Instance) -> Answer | None:
        fields = self._cache.get(self._cache_key(request)) if self._cache else None
        return Answer(**fields) if fields and fields["served_model"] in (None, self._served) else None

    def _cache_key(self, request: Instance) -> list[Any]:
        """Return who is asked what. lm-eval's own key leaves out the model, and it caches nothing that is sampled."""
        whose = self._requested.model_dump(include={"model", "model_id", "model_hash", "revision", "backend", "seed"})
        arguments = [self._requested.model_args, self._requested.other_args]
        return [whose, arguments, self._served, self._seed_per_prompt, key_of(request.doc), *request.args]

    # What differs between backends

    def _revision(self) -> str | None:
        """Return the commit of the weights that were loaded, if they came from the Hub."""
        arguments = self._config.model_args
        name = arguments.get("pretrained") or hooks.loaded_name(self.lm)
        return cached_revision(name, arguments.get("revision") or getattr(self.lm, "revision", None))

    @property
    def _sent(self) -> Settings:
        """The generation settings under the backend's own names."""
        return self.kwargs

    @property
    def _starts_answer(self) -> bool:
        """Whether the answer can be started with `Title:`. Chat APIs refuse that."""
        return hooks.api_kind(self.lm) not in ("chat", "anthropic")

    @property
    def _tokenizer(self) -> Any:
        """The tokenizer if it is already loaded. Some backends download one when they are asked for it."""
        return getattr(self.lm, "__dict__", {}).get("tokenizer")

    def _check_settings(self) -> None:
        if self._config.decoding["temperature"] == PROVIDER:
            raise FusionbenchError(f"`temperature={PROVIDER}` is for endpoints alone. Give this model a number.")
        if hooks.local_engine(self.lm):
            return
        if hooks.picks_its_own_settings(self.lm):
            warn("This backend does not pass on every generation setting, so the run is signed `decoding:unknown`.")
            self._effective = None
        if self._effective is None or hooks.api_kind(self.lm):
            self._dropped = ["seed"]

    def _check_template(self) -> None:
        templated, template = self._config.chat_template, getattr(self._tokenizer, "chat_template", None)
        if not templated and hooks.api_kind(self.lm) in ("chat", "anthropic"):
            raise FusionbenchError("A chat endpoint needs `--apply_chat_template`. Add that flag.")
        if not templated and template:
            _hint_once()
        elif templated and hooks.local_engine(self.lm) == "hf" and not template:
            raise FusionbenchError("This model has no chat template. Leave out `--apply_chat_template`.")

    def _laid_out(self, layout: Layout, prompt: str, description: str = "") -> Any:
        if self._config.chat_template:
            return self._templated(layout.chat(prompt, description))
        return layout.text(prompt, description)

    def _templated(self, chat: Chat) -> Any:
        return self.lm.apply_chat_template(chat, add_generation_prompt=chat[-1]["role"] != "assistant")

    def _has_system_role(self) -> bool:
        """Return whether the chat template shows a system prompt. One may refuse it, or pass over it."""
        mark = "Mind the salt."
        try:
            return mark in str(self._templated([{"role": "system", "content": mark}, {"role": "user", "content": "A"}]))
        except Exception:
            # A template raises what its author likes. One that always fails will say so with the first prompt.
            return False

    def _end_token(self) -> str | None:
        """Return the text that the user says the reasoning ends with."""
        token = self._config.end_token or getattr(self.lm, "think_end_token", None)
        if not isinstance(token, int):
            return token or None
        if self._tokenizer is None:
            raise FusionbenchError("This backend has no tokenizer to read `think_end_token`. Give the token's text.")
        return str(self._tokenizer.decode([token]))

    def _own_markers(self) -> reasoning.Markers:
        if self._config.chat_template and self._tokenizer is not None:
            return reasoning.markers_of(self._tokenizer, self._templated)
        return reasoning.Markers()

    def _trial_context(self, question: str = TRIAL_QUESTION) -> Any:
        return self._laid_out(replace(self._layout, examples=(), prefix=""), question)

    def _is_seen_to_reason(self) -> bool:
        """Return whether the chat template begins the reasoning, or allows for it and a short trial shows some."""
        if not self._config.chat_template:
            return False
        context = self._trial_context()
        if self._markers.opened_by(context):
            return True
        if not (self._markers.closing or _MAY_REASON.search(str(getattr(self._tokenizer, "chat_template", "")))):
            return False
        trial = Instance("generate_until", dict.fromkeys(KEY, ""), (context, PLAIN | {LENGTH: 32}), 0, ("trial", 0, 1))
        answers: dict[Key, Answer] = {}
        with hooks.replaced(self, _reasons=True):
            self._generate([trial], answers.update)
        return any(self._markers.seen_in(answer.text) for answer in answers.values())

    def _make_room(self, longest: Sequence[str]) -> None:
        self._room, self._reasons = self._largest_room(longest), True
        if self._room < ROOMS[-1]:
            raise FusionbenchError(
                f"This model reasons, and its context leaves less than {ROOMS[-1]:,} tokens for that. Give it a longer "
                "one (`max_model_len` for vLLM, `max_length` for hf), or choose the room with `--reasoning-tokens`."
            )
        say(f"This model reasons, so it gets {self._room:,} tokens for that on top of the answer's.")

    def _largest_room(self, longest: Sequence[str]) -> int:
        spare = self._spare_tokens(longest)
        return ROOMS[0] if spare is None else min(ROOMS[0], spare)

    def _spare_tokens(self, longest: Sequence[str]) -> int | None:
        """Return what the model's context has left beside the longest prompt and its new tokens, if that is known."""
        size = getattr(self.lm, "max_length", None)
        tokenizes = hasattr(self.lm, "tok_encode") and getattr(self.lm, "tokenized_requests", True)
        if not (isinstance(size, int) and tokenizes):
            return None
        contexts = [context for context in map(self.context, longest) if isinstance(context, str)]
        prompt = max((len(self.lm.tok_encode(context)) for context in contexts), default=0)
        return size - prompt - self._answer_in_context

    @property
    def _answer_in_context(self) -> int:
        """How many tokens of the model's context are kept free for the answer."""
        return int(self.kwargs[LENGTH])

    def _check_context(self, longest: Sequence[str]) -> None:
        """Sign the model's context if lm-eval will cut the start off a prompt to leave room for the answer."""
        if (spare := self._spare_tokens(longest)) is None or spare >= 0:
            return
        size, new = self.lm.max_length, self._answer_in_context
        advice = "Raise `max_length` in `--model_args`, or lower `max_gen_toks` in `--gen_kwargs`."
        if new >= size:
            raise FusionbenchError(f"The model's context of {size} tokens has no room for {new} new ones. {advice}")
        warn(
            f"Prompt and answer need {size - spare} tokens of the model's {size}, so prompts will be cut, and the run "
            f"is signed `context={size}`. {advice}"
        )
        self._cut_at = size


class Function(Backend):
    """A function from a list of prompts to a list of answers. It gets no settings, so its decoding is unknown."""

    least_chunk = 64

    def prepare(self, layout: Layout, longest: Sequence[str]) -> None:
        self._layout, self._effective = replace(layout, prefix=""), None

    @property
    def _sent(self) -> Settings:
        return {}

    def _laid_out(self, layout: Layout, prompt: str, description: str = "") -> Any:
        return "\n\n".join(turn["content"] for turn in layout.chat(prompt, description))

    def _generate(self, requests: Sequence[Instance], keep: Keep) -> None:
        self._reseed(requests)
        returned = self.lm([request.args[0] for request in requests])
        wanted = f"The function must return a list with one text for each of its {len(requests)} prompts"
        if isinstance(returned, str | Mapping) or not isinstance(returned, Iterable):
            raise FusionbenchError(f"{wanted}, and returned a {type(returned).__name__}.")
        answers = [Answer(answer) if isinstance(answer, str) else answer for answer in returned]
        if len(answers) != len(requests):
            raise FusionbenchError(f"{wanted}, and returned {len(answers)}.")
        pairs = zip(requests, answers, strict=True)
        keep({key_of(request.doc): answer for request, answer in pairs if isinstance(answer, Answer)})
        if others := [answer for answer in answers if not isinstance(answer, Answer)]:
            raise FusionbenchError(f"{wanted}, and one of them is a {type(others[0]).__name__}.")


class LocalEngine(Backend):
    """A backend whose engine's output can be read batch by batch."""

    def _generate(self, requests: Sequence[Instance], keep: Keep) -> None:
        waiting: dict[str, deque[Key]] = {}
        for request in requests:
            waiting.setdefault(request.args[0], deque()).append(key_of(request.doc))
        told: deque[dict[str, Any]] = deque()
        seen: dict[Key, Answer] = {}
        unkept: dict[Key, Answer] = {}

        def run(generate: Callable[..., Any], /, **call: Any) -> Any:
            output = generate(**call | self._more_arguments(call))
            told.extend(self._details(call, output))
            return output

        def found(prompt: str, text: str) -> None:
            answer = Answer(text, **(told.popleft() if told else {}))
            if waiting.get(prompt):
                unkept.setdefault(waiting[prompt].popleft(), answer)
            # A subclass may still change a text after its batch has ended.
            if not told and hooks.is_stock_engine(self.lm):
                seen.update(unkept)
                keep(dict(unkept))
                unkept.clear()

        with hooks.each_batch(self.lm, run, found):
            texts = dict(zip((key_of(request.doc) for request in requests), self._texts(requests), strict=True))
        if rest := {key: replace(unkept.get(key, Answer("")), text=texts[key]) for key in texts.keys() - seen.keys()}:
            keep(rest)

    def _finished(self, answer: Answer, context: Any) -> Answer:
        """Return the answer cut to its own budget, which the room for reasoning does not add to."""
        answer, budget = super()._finished(answer, context), self._config.answer_tokens
        if not self._room or (answer.new_tokens or budget + 1) <= budget:
            return answer
        thought, spoken = reasoning.split_answer(answer.text)
        tokens = self._tokenizer.encode(spoken, add_special_tokens=False)
        if len(tokens) <= budget:
            return answer
        return replace(answer, text=thought + self._tokenizer.decode(tokens[:budget]), finish_reason="length")

    def _more_arguments(self, call: dict[str, Any]) -> dict[str, Any]:
        """Return what to add to one call of the engine."""
        return {}

    def _details(self, call: dict[str, Any], output: Any) -> list[dict[str, Any]]:
        """Return the fields of `Answer` beside its text, for each answer of a batch."""
        raise NotImplementedError


class Vllm(LocalEngine):
    """lm-eval's `vllm` backend."""

    least_chunk = 1024

    @property
    def kwargs(self) -> Settings:
        return super().kwargs | ({"seed": self._config.seed} if self._config.decoding["do_sample"] else {})

    @property
    def chunk_size(self) -> int:
        replicas = int(getattr(self.lm, "data_parallel_size", 1))
        # lm-eval loads the model into new Ray workers for every call.
        return 8192 * replicas if replicas > 1 else super().chunk_size

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.lm.batch_size == 1 and self._config.batch_size == "auto":
            say("vLLM gets a whole chunk of prompts at a time, in place of lm-eval's default batch size of 1.")
        elif self.lm.batch_size == 1:
            warn("A batch size of 1 makes vLLM many times slower. Use `--batch_size auto` unless you mean it.")
        if more := extras(self._config.decoding):
            from vllm import SamplingParams

            try:
                SamplingParams(max_tokens=self.kwargs[LENGTH], **more)
            except Exception as error:
                # vLLM's own errors have no common base with ValueError.
                raise FusionbenchError(f"vLLM refuses these generation settings: {error}") from None

    def _generate(self, requests: Sequence[Instance], keep: Keep) -> None:
        unchosen = self.lm.batch_size == 1 and self._config.batch_size == "auto"
        with hooks.replaced(self.lm, batch_size="auto" if unchosen else self.lm.batch_size):
            super()._generate(requests, keep)

    def _details(self, call: dict[str, Any], output: Any) -> list[dict[str, Any]]:
        details = []
        for prompt, result in zip(call.get("requests", ()), output, strict=False):
            reason, tokens = (getattr(result.outputs[0], name, None) for name in ("finish_reason", "token_ids"))
            if reason in ("abort", "error"):
                raise FusionbenchError(f"vLLM broke off an answer ({reason}), so its batch is not stored.")
            details.append(
                {
                    "finish_reason": reason if reason in ("stop", "length") else None,
                    "prompt_tokens": len(prompt),
                    "new_tokens": None if tokens is None else len(tokens),
                }
            )
        return details


_NEUTRAL: dict[str, Any] = {
    **dict.fromkeys(["max_new_tokens", "min_new_tokens", "max_time", "stop_strings", "min_p", "top_h"]),
    **dict.fromkeys(["penalty_alpha", "dola_layers", "guidance_scale", "sequence_bias", "bad_words_ids"]),
    **dict.fromkeys(["exponential_decay_length_penalty", "watermarking_config", "forced_eos_token_id"]),
    **dict.fromkeys(["num_beams", "num_beam_groups", "num_return_sequences"], 1),
    **dict.fromkeys(["typical_p", "encoder_repetition_penalty"], 1.0),
    **dict.fromkeys(["min_length", "no_repeat_ngram_size", "encoder_no_repeat_ngram_size"], 0),
    **dict.fromkeys(["epsilon_cutoff", "eta_cutoff", "diversity_penalty"], 0.0),
}
"""A model's `generation_config.json` may set these, and transformers would apply them unasked."""
_WARPERS = {
    "temperature": "TemperatureLogitsWarper",
    "top_h": "TopHLogitsWarper",
    "top_k": "TopKLogitsWarper",
    "top_p": "TopPLogitsWarper",
    "min_p": "MinPLogitsWarper",
    "typical_p": "TypicalLogitsWarper",
    "epsilon_cutoff": "EpsilonLogitsWarper",
}
"""What shapes the distribution that transformers samples from, in its order."""


class Transformers(LocalEngine):
    """lm-eval's `hf` backend."""

    caches_prefixes = False

    def prepare(self, layout: Layout, longest: Sequence[str]) -> None:
        hooks.untie_output_layer(self.lm)
        super().prepare(layout, longest)

    @property
    def kwargs(self) -> Settings:
        # transformers samples from the 50 likeliest tokens unless it is told otherwise.
        return ({"top_k": 0, "top_p": 1.0} if self._config.decoding["do_sample"] else {}) | super().kwargs

    @property
    def _sent(self) -> Settings:
        return self.kwargs | ({"seed": self._config.seed} if self._config.decoding["do_sample"] else {})

    @property
    def _generation_config(self) -> Any:
        return getattr(self.lm.model, "generation_config", None)

    @property
    def _is_seq2seq(self) -> bool:
        return getattr(self.lm, "backend", None) == "seq2seq"

    @property
    def _starts_answer(self) -> bool:
        # An encoder would read `Title:` as the prompt's last words, which ask for a title alone.
        return not self._is_seq2seq

    @property
    def _answer_in_context(self) -> int:
        # An encoder reads the prompt, and has the whole context for it.
        return 0 if self._is_seq2seq else super()._answer_in_context

    @property
    def _end_tokens(self) -> set[int | None]:
        ends = getattr(self._generation_config, "eos_token_id", None)
        return {self.lm.eot_token_id, *(ends if isinstance(ends, list) else [ends])}

    def _check_settings(self) -> None:
        super()._check_settings()
        config = self._generation_config
        if config and (unknown := [name for name in extras(self._config.decoding) if not hasattr(config, name)]):
            raise FusionbenchError(f"transformers has no generation setting `{unknown[0]}`. Leave it out.")

    def _generate(self, requests: Sequence[Instance], keep: Keep) -> None:
        seeds: dict[str, deque[int]] = {}
        for request in requests:
            seeds.setdefault(request.args[0], deque()).append(prompt_seed(self._config.seed, key_of(request.doc)))
        encode = self.lm.tok_batch_encode
        self._batch_seeds: list[int] = []

        def encode_batch(prompts: list[str], *args: Any, **kwargs: Any) -> Any:
            self._batch_seeds = [seeds[prompt].popleft() for prompt in prompts if seeds.get(prompt)]
            return encode(prompts, *args, **kwargs)

        with ExitStack() as mends:
            mends.enter_context(hooks.replaced(self.lm, tok_batch_encode=encode_batch))
            if self._reasons:
                mends.enter_context(hooks.replaced(self.lm, tok_decode=self._decode_with_markers))
            if (config := self._generation_config) is not None:
                neutral = {name: value for name, value in _NEUTRAL.items() if getattr(config, name, None) is not None}
                if self._is_seq2seq:
                    # lm-eval adds the prompt's length to the budget, though this answer does not hold the prompt.
                    neutral["max_new_tokens"] = self.kwargs[LENGTH]
                mends.enter_context(hooks.replaced(config, **neutral))
            super()._generate(requests, keep)

    def _decode_with_markers(self, tokens: list[int] | int, skip_special_tokens: bool = True) -> Any:
        """Decode as lm-eval does, but keep the special tokens, because some mark the reasoning."""
        ends = self._end_tokens
        kept = list(takewhile(lambda token: token not in ends, tokens)) if isinstance(tokens, list) else tokens
        return self._tokenizer.decode(kept, skip_special_tokens=False)

    def _more_arguments(self, call: dict[str, Any]) -> dict[str, Any]:
        """Return the steps that sample each row from its own prompt's seed. transformers has one for all rows."""
        one_row_each = len(self._batch_seeds) == len(call.get("context", ())) and call.get("num_beams", 1) == 1
        if not (call.get("do_sample") and self._seed_per_prompt and one_row_each) or "eta_cutoff" in call:
            return {}

        import transformers

        settings = self._config.decoding
        warpers = [getattr(transformers, kind)(settings[name]) for name, kind in _WARPERS.items() if settings.get(name)]
        return {"logits_processor": transformers.LogitsProcessorList([*warpers, _RowSampler(self._batch_seeds)])}

    def _details(self, call: dict[str, Any], output: Any) -> list[dict[str, Any]]:
        if "attention_mask" not in call:
            return []
        mask, ends, budget, details = call["attention_mask"], self._end_tokens, self.kwargs[LENGTH], []
        for prompt_tokens, row in zip(mask.sum(dim=1).tolist(), output.tolist(), strict=True):
            new = row[1 if self._is_seq2seq else mask.shape[1] :]
            used = next((place + 1 for place, token in enumerate(new) if token in ends), len(new))
            stopped = used < budget or any(stop in self.lm.tok_decode(new) for stop in self.kwargs["until"])
            reason = "stop" if stopped else "length"
            details.append({"finish_reason": reason, "prompt_tokens": prompt_tokens, "new_tokens": used})
        return details


class _RowSampler:
    """A logits processor that draws each row's token with that row's own generator, and rules out all others."""

    def __init__(self, seeds: list[int]) -> None:
        self._generators = [random.Random(seed) for seed in seeds]

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        cumulative = scores.float().softmax(dim=-1).cumsum(dim=-1)
        # Above 0 and up to the total, so that the first token to reach it has a probability above 0.
        draws = cumulative.new_tensor([[1 - generator.random()] for generator in self._generators]) * cumulative[:, -1:]
        chosen = (cumulative < draws).sum(dim=-1, keepdim=True)
        return scores.new_full(scores.shape, float("-inf")).scatter_(-1, chosen, 0.0)


def load(config: RunConfig) -> Any:
    """Return the run's model as an lm-eval `LM`, or the function itself."""
    model, name, arguments, device = config.model, config.backend, config.model_args, config.options.get("device")
    if is_transformers(model):
        arguments = arguments | {"pretrained": model}
    elif not isinstance(model, str):
        return model
    elif name.startswith("hf") and "device" not in arguments:
        # lm_eval's default, with which `hf` falls back to the CPU where there is no GPU.
        device = device or "cuda:0"
    if name.startswith("vllm") and int(arguments.get("data_parallel_size", 1)) > 1 and not find_spec("ray"):
        raise FusionbenchError("`data_parallel_size` needs Ray, which vLLM does not install. Run `pip install ray`.")
    keep_cuda_forkable(name)
    try:
        # lm-eval would tie a loaded model's own output layer to its embedding, which could not be undone.
        with hooks.replaced(model, tie_weights=lambda: None) if is_transformers(model) else nullcontext():
            return get_model(name).create_from_arg_obj(arguments, {"batch_size": config.batch_size, "device": device})
    except ImportError as error:
        extra = next((extra for extra in ("vllm", "hf") if name.startswith(extra)), "api")
        raise missing_extra(f"`--model {name}`", extra, error) from None
    except (ValueError, TypeError, OSError) as error:
        cause = config.secrets.hidden(str(error))
        raise FusionbenchError(f"Cannot load `--model {name}` with these `--model_args`: {cause}") from None


def keep_cuda_forkable(backend: str) -> None:
    """Let vLLM start its engine. Call this before anything that may load spaCy, and again before vLLM starts.

    vLLM forks its engine, which fails once this process has touched CUDA. spaCy's thinc asks torch for a GPU when it
    is imported. With this variable set, torch asks NVML and leaves CUDA alone. If thinc came first, or could ask
    CuPy, which knows no such variable, the engine is spawned instead.
    """
    if not backend.startswith("vllm"):
        return
    if "thinc" in sys.modules and (os.environ.get(_NVML) != "1" or "cupy" in sys.modules):
        os.environ["VLLM_WORKER_MULTIPROC_METHOD"] = "spawn"
    os.environ[_NVML] = "1"


@cache
def _hint_once() -> None:
    say("Hint: this model has a chat template, which goes unused. Most tuned models need `--apply_chat_template`.")

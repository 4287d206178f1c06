"""Hosted models and local servers, reached through lm-eval's API backends, several requests at a time.

Only the model's own whole reply is an answer. Any other request is asked again, or stays unanswered for a later try.
"""

import re
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import Any

from lm_eval.api.instance import Instance

from fusionbench.console import say
from fusionbench.errors import FusionbenchError
from fusionbench.harness import lm_eval_hooks as hooks
from fusionbench.harness import reasoning
from fusionbench.harness.backends import TRIAL_QUESTION, Backend, Keep
from fusionbench.harness.client import ANTHROPIC, COMPLETIONS, OPENAI, Client, Trial
from fusionbench.harness.config import RunConfig
from fusionbench.harness.decoding import LENGTH, PENALTY, Settings, seeded
from fusionbench.harness.questions import Chat, Key, key_of
from fusionbench.harness.replies import TOO_LONG, Busy, Capped, Failure, Filtered, Refusal, Reply, most_filtered
from fusionbench.runs import Answer, RunInfo
from fusionbench.runs.signature import DecodingLabel

_REFUSALS = 10
"""How often one prompt is refused, each time while the server answers another, before it is put aside."""
_CAPS = 3
_END_OF_TEXT = re.compile(r"<[|｜][^|｜]+[|｜]>|</s>|<eos>|<end_of_turn>")
_LONGER = f"Give the server a longer context or limit, or start anew with a lower `{LENGTH}` in `--gen_kwargs`."


class Endpoint(Backend):
    def __init__(self, lm: Any, config: RunConfig, requested: RunInfo, earlier: RunInfo | None, prompts: int) -> None:
        """`prompts` is the size of the whole run, of which only a small share may fail."""
        super().__init__(lm, config, requested, earlier)
        try:
            self._api = hooks.Api(self.lm)
        except ValueError as error:
            raise FusionbenchError(str(error)) from None
        self._dialect = {"anthropic": ANTHROPIC, "chat": OPENAI}.get(str(hooks.api_kind(self.lm)), COMPLETIONS)
        self._client = Client(self._api, self._dialect, config)
        self._trial = Trial(self._client, config, TRIAL_QUESTION, lambda text: self._prompt(self._trial_context(text)))
        self._prompts, self._making_room = prompts, threading.Lock()
        self._failed: dict[Key, tuple[Instance, Failure]] = {}

    # Before the first prompt

    @property
    def kwargs(self) -> Settings:
        effective = {name: value for name, value in (self._effective or {}).items() if (name, value) != (PENALTY, 1.0)}
        return effective | {LENGTH: self._config.answer_tokens + self._room}

    @property
    def chunk_size(self) -> int:
        return max(64, 8 * self._api.at_once)

    @property
    def _sent(self) -> Settings:
        return self._trial.sent

    def _revision(self) -> str | None:
        """Leave the record as it is: this machine's copy of a model says nothing of the weights that a server has."""
        return self._earlier.revision if self._earlier else None

    def _check_settings(self) -> None:
        settings, eos = self._config.decoding, self._api.eos_string
        lacks_penalty = settings[PENALTY] != 1.0 and self._began_without_penalty()
        self._stops = list(dict.fromkeys([*settings["until"], *([eos] if eos else [])]))
        asked = settings | {"until": self._stops} | ({PENALTY: 1.0} if lacks_penalty else {})
        with self._api.in_use():
            self._reply, effective, dropped = self._trial.run(asked, self._config.answer_tokens + self._room)
        if eos and (_END_OF_TEXT.fullmatch(eos) or eos == getattr(self._api.tokenizer, "eos_token", None)):
            # The model's own end of text stops every backend.
            effective["until"] = settings["until"]
        self._effective, self._dropped = effective, [*dropped, PENALTY] if lacks_penalty else dropped
        self._served = self._reply.answer.served_model

    def _began_without_penalty(self) -> bool:
        """Return whether the run's first answers had no penalty, so that its last ones must not gain one."""
        label = DecodingLabel.parse(self._earlier.decoding if self._earlier else "paper")
        return label.protocol in ("plain", "sampled") and label.changes.get(PENALTY, "provider") == "provider"

    def _is_seen_to_reason(self) -> bool:
        in_reply = self._reply.reasoned or self._markers.seen_in(self._reply.answer.text)
        return in_reply or self._markers.opened_by(self._trial_context())

    def _largest_room(self, longest: Sequence[str]) -> int:
        with self._api.in_use():
            return self._trial.add_room()

    def _spare_tokens(self, longest: Sequence[str]) -> None:
        """Return nothing: prompts are sent whole, and a server that has no room for one says so."""

    def _templated(self, chat: Chat) -> Any:
        if self._dialect is not COMPLETIONS:
            return self._api.as_context(chat)
        if self._api.tokenizer is None:
            raise FusionbenchError(
                "A completions endpoint can have a chat template only through the model's tokenizer. Add "
                "`tokenizer_backend=huggingface,tokenizer=NAME` to `--model_args`, or use `local-chat-completions`."
            )
        return super()._templated(chat)

    def _own_markers(self) -> reasoning.Markers:
        return super()._own_markers() if self._dialect is COMPLETIONS else reasoning.Markers()

    def _prompt(self, context: Any) -> Any:
        if self._dialect is not COMPLETIONS:
            return self._api.as_chat(context)
        if (tokenizer := self._api.tokenizer) is None:
            return context
        # A server adds the token that begins a text only to a text. lm-eval would send tokens without it.
        begun = bool(tokenizer.bos_token) and context.startswith(tokenizer.bos_token)
        adds_bos = self._config.model_args.get("add_bos_token") is not False and not begun
        return [tokenizer(context, add_special_tokens=adds_bos).input_ids]

    # Answering

    def finish(self, keep: Keep) -> None:
        """Ask the failed prompts once more. A few that are still refused count as filtered, and the rest raise."""
        again, self._failed = [request for request, _ in self._failed.values()], {}
        self.answer(again, keep)
        refused = self._refused()
        if 0 < len(refused) <= most_filtered(self._prompts):
            why = next(iter(refused.values()))
            say(f"The endpoint keeps refusing {len(refused)} of the prompts ({why}), which count as filtered.")
            keep(dict.fromkeys(refused, Answer("", "filtered")))
            self._failed = {key: failed for key, failed in self._failed.items() if key not in refused}
        if self._failed:
            raise self._unanswered()

    def _generate(self, requests: Sequence[Instance], keep: Keep) -> None:
        stopped_by: FusionbenchError | None = None
        pool = ThreadPoolExecutor(self._api.at_once)
        try:
            with self._api.in_use():
                asked = {pool.submit(self._answer, key_of(one.doc), self._prompt(one.args[0])): one for one in requests}
                for done in as_completed(asked):
                    key = key_of(asked[done].doc)
                    try:
                        if isinstance(outcome := done.result(), Failure):
                            self._put_aside(asked[done], outcome)
                        elif outcome:
                            keep({key: outcome})
                    except FusionbenchError as error:
                        # The requests that are under way are paid for, so their answers are still kept.
                        stopped_by = stopped_by or error
                        self._client.stopped.set()
        except BaseException:
            self._client.stopped.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if stopped_by:
            raise stopped_by

    def _answer(self, key: Key, prompt: Any) -> Answer | Failure | None:
        """Return one prompt's answer, or why it has none, or None if the run has stopped. It runs in a thread."""
        refusals = caps = 0
        while not self._client.stopped.is_set():
            sent = self._trial.sent
            budget = self._trial.budget_in(sent)
            try:
                reply = self._client.ask(prompt, seeded(sent, key) if self._seed_per_prompt else sent)
            except Failure as failure:
                self._check_others_are_answered(failure)
                if isinstance(failure, Filtered):
                    return Answer("", "filtered")
                refusals += 1
                if not isinstance(failure, Refusal) or refusals == _REFUSALS:
                    return failure
                continue
            if cap := reply.cap(budget):
                caps += 1
                if caps == _CAPS:
                    return cap
            elif not self._lacked_room(reply, budget):
                return reply.answer
        return None

    def _lacked_room(self, reply: Reply, budget: int) -> bool:
        """Return whether a reply ran out of tokens for reasoning that the trial did not show, and make room if so."""
        text = reply.answer.text
        self._reasons |= reasoning.opened_unseen(text)
        # A run with one seed for all prompts may already hold answers that had no room, and goes on as it began.
        if self._chose_room or not self._seed_per_prompt or budget > self._config.answer_tokens:
            return False
        if reply.answer.finish_reason != "length":
            return False
        if not (self._reasons or reply.reasoned or reasoning.is_unfinished(text)):
            return False
        with self._making_room:
            if not self._room:
                self._make_room(())
        return True

    def _check_others_are_answered(self, failure: Failure) -> None:
        """Stop the run unless the trouble is with this one prompt."""
        if isinstance(failure, Refusal):
            stop = f"The endpoint refused a request ({failure})."
        else:
            stop = f"The endpoint still failed after {self._client.tries} tries ({failure})."
        if type(failure) is Refusal and TOO_LONG.search(str(failure)):
            stop = f"{stop} {_LONGER}"
        elif not isinstance(failure, Busy):
            try:
                return self._trial.repeat()
            except Failure:
                pass
        self._client.stopped.set()
        raise FusionbenchError(stop)

    def _put_aside(self, request: Instance, failure: Failure) -> None:
        """Leave a prompt unanswered for now, and stop the run once too many are."""
        self._failed[key_of(request.doc)] = request, failure
        refused = len(self._refused())
        if refused > max(5, most_filtered(self._prompts)) or len(self._failed) - refused > max(5, self._prompts // 200):
            raise self._unanswered()

    def _refused(self) -> dict[Key, Refusal]:
        failures = ((key, failure) for key, (_, failure) in self._failed.items())
        return {key: failure for key, failure in failures if isinstance(failure, Refusal) and failure.may_be_a_filter}

    def _unanswered(self) -> FusionbenchError:
        _, last = next(reversed(self._failed.values()))
        advice = f" {_LONGER}" if isinstance(last, Capped) else ""
        return FusionbenchError(
            f"The run is not complete: {len(self._failed):,} of its prompts kept failing, and have no answer ({last})."
            f"{advice}"
        )

    def _finished(self, answer: Answer, context: Any) -> Answer:
        """Return the answer up to its first stop string, which a server may refuse or ignore."""
        answer = super()._finished(answer, context)
        if not self._stops or answer.finish_reason == "filtered":
            return answer
        thought, spoken = reasoning.split_answer(answer.text)
        end = min((spoken.index(stop) for stop in self._stops if stop in spoken), default=None)
        return answer if end is None else replace(answer, text=thought + spoken[:end], finish_reason="stop")

"""lm-eval's real API backends against stand-ins for the providers."""

import json
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

import fusionbench as fb
from fusionbench import FusionbenchError
from fusionbench.runs import read_entry
from fusionbench.runs.answers import stored_answers, stored_keys
from fusionbench.runs.info import read_info, write_info
from tests.cook import recipe
from tests.harness import servers
from tests.harness.backends import evaluate
from tests.harness.servers import DRAFT, KEY, chat, error, for_the_second, job, prompt_of

LIMITED = (429, error("Rate limit reached"))
FILTER = (400, error("The response was filtered by the content management policy.", "content_filter"))


def answered(job, folder):
    fb.generate(**job, out=folder)
    return read_info(folder)


@pytest.mark.parametrize("at_once", [1, 3])
def test_passing_faults_are_asked_again_and_never_scored(serve, tmp_path, at_once, waits):
    server = serve()
    server.troubles = [
        (*LIMITED, ("Retry-After", "17")),
        (200, error("Provider returned error", 429)),
        None,
        (503, "<html>Bad gateway</html>"),
        (None, None),
        (200, "not JSON"),
        (200, "[" * 100_000 + "]" * 100_000),
        (200, chat(DRAFT, "abort")),
        None,
        (200, chat(DRAFT, "insufficient_system_resource")),
        (200, chat(None, None)),
        (200, {"choices": []}),
    ]
    run = fb.evaluate(**job(server, num_concurrent=at_once), out=tmp_path)
    assert run.summary["statuses"] == {"ok": 12}
    assert (server.troubles, len(waits), max(waits)) == ([], 10, 17)
    assert sorted(run.generations()["text"]) == sorted(map(server.text, server.answered))
    assert not [path for path in tmp_path.rglob("*") if KEY.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    "reply",
    [
        FILTER,
        (403, error("Your input was flagged", 403)),
        (200, chat(None, "content_filter")),
        (200, chat(DRAFT, "content_filter: RECITATION")),
        (400, error("This one is not to my taste")),
    ],
)
def test_a_prompt_that_is_refused_for_good_is_filtered_and_the_run_ends(serve, tmp_path, reply, waits):
    for_the_second(server := serve(), reply)
    assert fb.evaluate(**job(server), out=tmp_path).summary["statuses"] == {"ok": 11, "filtered": 1}
    fb.evaluate(**job(server), out=tmp_path)
    assert (len(server.answered), waits) == (11, [])


@pytest.mark.parametrize("reply", [(400, error("Your credit balance is too low")), FILTER, LIMITED])
def test_trouble_with_every_request_stops_the_run_and_keeps_the_good_answers(serve, tmp_path, reply):
    server = serve()
    server.refusal = lambda body: reply if len(server.answered) == 8 else None
    with pytest.raises(FusionbenchError, match=reply[1]["error"]["message"]):
        fb.evaluate(**job(server, max_retries=2), out=tmp_path)
    assert len(stored_keys(tmp_path)) == 8
    del server.refusal
    answered(job(server), tmp_path)
    assert list(Counter(map(prompt_of, server.answered)).values()) == [1] * 12


@pytest.mark.parametrize(
    ("message", "advice"), [("exceeds the available context size", "longer context"), ("No.", "6 of its prompts")]
)
def test_refusing_all_prompts_is_not_called_a_filter(serve, tmp_path, message, advice):
    server = serve()
    server.special = lambda prompt: (400, error(message))
    with pytest.raises(FusionbenchError, match=advice):
        fb.evaluate(**job(server), out=tmp_path)
    assert stored_keys(tmp_path).empty


@pytest.mark.parametrize("status", [400, 401, 403, 404])
def test_a_gateways_passing_refusal_is_asked_again(serve, tmp_path, status):
    server = serve()
    server.troubles = [None, *[(status, "<html>No</html>")] * 12]
    answered(job(server, options={"limit": 4}), tmp_path)
    assert [set(rows["finish_reason"]) for rows in stored_answers(tmp_path)] == [{"stop"}]


@pytest.mark.parametrize("reply", [(500, error("Oops")), (404, error("The model `m` does not exist"))])
def test_one_prompt_that_keeps_failing_stays_unanswered_and_does_not_hold_up_the_others(serve, tmp_path, reply):
    for_the_second(server := serve(), reply)
    with pytest.raises(FusionbenchError, match=rf"not complete: 1 of .*\(HTTP {reply[0]}: ") as caught:
        fb.evaluate(**job(server, max_retries=2), out=tmp_path)
    assert (len(stored_keys(tmp_path)), (tmp_path / "summary.json").exists()) == (11, False)
    assert "The same command goes on" in caught.value.__notes__[0]


def test_a_server_that_caps_the_tokens_stops_the_run(serve, tmp_path):
    server = serve()
    server.reply = lambda text: chat(text, "length", {"completion_tokens": 256})
    with pytest.raises(FusionbenchError, match=r"after 256 of 800 tokens.*lower `max_gen_toks`"):
        fb.evaluate(**job(server), out=tmp_path)
    assert stored_keys(tmp_path).empty
    assert answered(job(server, gen_kwargs="max_gen_toks=256"), tmp_path).decoding == "paper+max_gen_toks=256"


@pytest.mark.parametrize("trouble", [LIMITED, (404, "Not here"), (502, "Bad gateway")])
@pytest.mark.parametrize("provider", [servers.Vllm, servers.OpenAI])
def test_trouble_during_the_trial_drops_no_setting(serve, tmp_path, provider, trouble):
    asked, healthy, troubled, rng = {"decoding": "sampled", "limit": 1}, serve(provider), serve(provider), Random(0)
    failing, refusal = [True] * 9 + [rng.random() < 0.3 for _ in range(40)], troubled.refusal
    troubled.refusal = lambda body: trouble if failing and failing.pop(0) else refusal(body)
    infos = [answered(job(one, options=asked), tmp_path / str(n)) for n, one in enumerate([healthy, troubled])]
    assert (infos[0], healthy.answered) == (infos[1], troubled.answered)


def test_choices_without_an_index_are_read(serve, tmp_path):
    server = serve()
    server.reply = lambda text: {"choices": [{"message": {"content": text}}]}
    assert fb.evaluate(**job(server), out=tmp_path).summary["statuses"] == {"ok": 12}


def test_a_reply_that_cannot_be_read_fails_the_trial_before_any_prompt_is_paid_for(serve, tmp_path):
    server = serve()
    server.reply = lambda text: {"output": "Leek"}
    with pytest.raises(FusionbenchError, match=r'trial request.*"output": "Leek"'):
        fb.evaluate(**job(server), out=tmp_path)
    assert not server.answered


NEUTRAL = {"top_p": 1.0, "top_k": 0, "min_p": 0.0, "repetition_penalty": 1.0, "repeat_penalty": 1.0}
USUAL = {"max_tokens": 800, "temperature": 0.7}
ROOMY = USUAL | {"max_tokens": 8992}
REASONS = "reasons, with room for 8192 tokens"
FIXED = "sampled+temperature=provider"


@pytest.mark.parametrize(
    ("provider", "backend", "model", "sent", "signed", "notes"),
    [
        (servers.Vllm, "local-chat", "m", USUAL | NEUTRAL | {"seed": 1234}, "sampled|seed:1234", []),
        (servers.OpenAI, "openai-chat", "gpt-3.5", USUAL | {"top_p": 1, "seed": 1234}, "sampled|seed:1234", []),
        (servers.Gemini, "local-chat", "m", USUAL | {"top_p": 1}, "sampled", ["no seed"]),
        (
            servers.Mistral,
            "local-chat",
            "m",
            ROOMY | {"top_p": 1, "random_seed": 1234},
            "sampled+reasoning=8192|seed:1234",
            [REASONS],
        ),
        (servers.Anthropic, "anthropic-chat", "m", ROOMY, "sampled+reasoning=8192", [REASONS, "no seed"]),
        (
            servers.OpenAIReasoning,
            "openai-chat",
            "o3",
            {"max_completion_tokens": 800, "seed": 1234},
            f"{FIXED}|seed:1234",
            ["provider fixes the temperature"],
        ),
        (
            servers.DeepSeek,
            "local-chat",
            "deepseek-reasoner",
            ROOMY | NEUTRAL | {"seed": 1234},
            f"{FIXED}+reasoning=8192",
            [REASONS, "provider fixes the temperature", "no seed"],
        ),
        (
            servers.Ollama,
            "local-chat",
            "m",
            USUAL | NEUTRAL | {"seed": 1234},
            "sampled+repetition_penalty=provider+top_k=provider|seed:1234",
            ["provider fixes the repetition penalty and the top k"],
        ),
    ],
)
def test_each_provider_runs_and_its_entry_says_what_was_sent(
    serve, tmp_path, provider, backend, model, sent, signed, notes
):
    server = serve(provider)
    asked = job(server, f"{backend}-completions", {"decoding": "sampled"}, model=model)
    run = fb.evaluate(**asked | {"system_instruction": "Be brief.", "limit": 2}, out=tmp_path)
    entry = read_entry(tmp_path / "entry.json")
    for body in server.answered:
        assert (body.pop("system", None) or body["messages"][0]["content"]) == "Be brief."
        seeds = {name: 1234 for name in ("seed", "random_seed") if name in body}
        assert all(len({one[name] for one in server.answered}) == 2 for name in seeds)
        assert {name: body[name] for name in body.keys() - {"model", "messages"}} | seeds == sent == entry.sent
    assert f"|decoding:{signed}|system:" in entry.signature
    assert (entry.notes, entry.served_model, run.summary["statuses"]) == (notes, "m-2026-01-01", {"ok": 2})
    assert run.scores(["instructions"])["instructions"].is_unique
    details = run.generations()[["finish_reason", "prompt_tokens", "new_tokens", "served_model"]]
    assert details.drop_duplicates().to_numpy().tolist() == [["stop", 50, 90, "m-2026-01-01"]]
    assert replace(entry.signed, subset="open").board.decoding == "sampled"


@pytest.mark.parametrize(
    ("provider", "decoding", "sent"),
    [
        (servers.Vllm, "paper", {"repetition_penalty": 1.4}),
        (servers.LlamaCpp, "paper", {"repeat_penalty": 1.4}),
        (servers.DeepSeek, "plain+reasoning=8192", {}),
        (servers.Ollama, "plain+repetition_penalty=provider", {}),
        (servers.OpenAI, "plain", {}),
        (servers.OpenAIReasoning, FIXED, {}),
    ],
)
def test_a_run_is_called_paper_only_where_the_penalty_takes_effect(serve, tmp_path, provider, decoding, sent):
    server = serve(provider)
    info = answered(job(server), tmp_path / "a")
    assert (info.decoding, "repetition_penalty" in info.dropped) == (decoding, not sent)
    assert {name: value for name, value in server.answered[0].items() if "penalty" in name and value != 1} == sent
    assert "someone" not in info.served_model
    if not sent:
        with pytest.raises(FusionbenchError, match="Use decoding `plain`"):
            fb.evaluate(**job(server, options={"decoding": "paper"}), out=tmp_path / "b")


def test_a_server_whose_greedy_answers_vary_is_no_evidence_for_the_penalty(serve, tmp_path):
    server = serve()
    server.text = lambda body: recipe(len(server.trials))
    assert answered(job(server), tmp_path).decoding == "plain"


def test_a_greedy_run_on_a_provider_that_samples_anyway_resumes(serve, tmp_path):
    server = serve(servers.OpenAIReasoning)
    answered(job(server) | {"limit": 6}, tmp_path)
    assert (answered(job(server), tmp_path).seed, len(server.answered)) == (1234, 12)


def test_of_two_settings_that_exclude_each_other_the_users_own_is_kept(serve, tmp_path):
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "typo": 1}
    info = answered(job(serve(servers.Anthropic), "anthropic-chat", {"decoding": "sampled"}, thinking), tmp_path)
    assert info.sent == {"max_tokens": 8992, "thinking": thinking["thinking"]}
    assert (info.dropped, "typo" in info.decoding) == (["seed", "temperature", "typo"], False)


def test_a_stop_string_that_the_server_refuses_still_ends_the_answer(serve, tmp_path):
    info = answered(job(serve(servers.OpenAIReasoning), gen_kwargs="until=Instructions"), tmp_path)
    assert "until=Instructions" in info.decoding
    assert not any("Instructions" in text for rows in stored_answers(tmp_path) for text in rows["text"])


@pytest.mark.parametrize(("eos", "decoding"), [("Instructions", "paper+until=Instructions"), ("<|im_end|>", "paper")])
def test_an_eos_string_is_signed_unless_it_is_a_models_own_end(serve, tmp_path, eos, decoding):
    server = serve()
    assert answered(job(server, eos_string=eos), tmp_path).decoding == decoding
    assert server.answered[0]["stop"] == [eos]


def test_a_wrong_key_fails_at_once_and_the_error_quotes_the_server_without_it(serve, tmp_path, monkeypatch, waits):
    server = serve()
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a-wrong-key-of-mine")
    with pytest.raises(FusionbenchError, match=r"\(HTTP 401: Incorrect API key provided: Bearer KEY\)\. Check the key"):
        fb.evaluate(**job(server), out=tmp_path)
    assert not waits


def test_a_served_model_that_changes_stops_the_run_which_goes_on_under_the_first_ones_name(serve, tmp_path):
    for_the_second(server := serve(), (200, chat(recipe(1)) | {"model": "m-2026-02-02"}))
    with pytest.raises(FusionbenchError, match="from the model m-2026-02-02, where the run's are from m-2026-01-01"):
        answered(job(server), tmp_path)
    server.special = lambda prompt: None
    info = answered(job(server, model="m-2026-01-01"), tmp_path)
    assert (info.model, info.served_model, len(stored_keys(tmp_path))) == ("m", "m-2026-01-01", 12)


def test_an_unfinished_run_with_one_seed_for_all_prompts_goes_on_so(serve, tmp_path):
    info = answered(job(server := serve(), options={"decoding": "sampled", "limit": 1}), tmp_path)
    write_info(tmp_path, info.model_copy(update={"seed_per_prompt": False}))
    assert not answered(job(server, options={"decoding": "sampled", "limit": 3}), tmp_path).seed_per_prompt
    assert [body["seed"] == 1234 for body in server.answered] == [False, True, True]


def test_a_chat_template_without_a_tokenizer_is_refused_for_completions(serve, tmp_path):
    with pytest.raises(FusionbenchError, match="tokenizer=NAME"):
        fb.evaluate(
            **job(serve(), "local-completions", tokenizer_backend="none") | {"apply_chat_template": True}, out=tmp_path
        )


def test_inside_lm_eval_a_chat_endpoint_needs_its_flag_leaks_no_key_and_caches(serve, last_run, tmp_path):
    for_the_second(server := serve(), FILTER)
    given = job(server)["model_args"]
    arguments = {"model_args": given, "options": given | {"decoding": "sampled"}, "limit": 6}
    with pytest.raises(FusionbenchError, match="--apply_chat_template"):
        evaluate("local-chat-completions", **arguments)
    for _ in range(2):
        results = evaluate("local-chat-completions", apply_chat_template=True, use_cache=f"{tmp_path}/c", **arguments)
        assert (last_run().summary["statuses"], len(server.answered)) == ({"ok": 5, "filtered": 1}, 5)
    assert KEY not in json.dumps(results["configs"], default=str)
    assert not [path for path in last_run().folder.iterdir() if KEY.encode() in path.read_bytes()]
    assert results["samples"]["fusion_culture_lite"][1]["doc"]["finish_reason"] == "filtered"


def test_a_servers_model_is_not_given_the_revision_of_this_machines_copy(serve, tmp_path, monkeypatch):
    monkeypatch.setattr("fusionbench.harness.backends.cached_revision", lambda name, revision: "a" * 40)
    asked = job(serve(), model="owner/name")
    info = answered(asked | {"limit": 6}, tmp_path)
    assert info.revision is None
    # An earlier release recorded that revision, and its run goes on.
    write_info(tmp_path, info.model_copy(update={"revision": "b" * 40}))
    assert (answered(asked, tmp_path).revision, len(stored_keys(tmp_path))) == ("b" * 40, 12)

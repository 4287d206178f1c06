"""A tiny real model with an encoder, which has an output layer of its own as Flan-T5 does."""

import pytest

import fusionbench as fb
from fusionbench import FusionbenchError
from fusionbench.runs.answers import stored_answers
from fusionbench.runs.info import read_info
from tests.harness import engines

JOB = {"task": "fusion_culture_lite", "dataset": "sample", "limit": 1, "device": "cpu"}
GREEDY = {"decoding": "plain", "gen_kwargs": "max_gen_toks=12"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    import torch
    import transformers

    folder = engines.save_tiny_model(tmp_path_factory.mktemp("tiny"))
    sizes = {"vocab_size": 258, "d_model": 16, "d_kv": 16, "d_ff": 16, "num_layers": 1, "num_heads": 1}
    ends = {"decoder_start_token_id": engines.BOS, "eos_token_id": engines.EOS}
    model = transformers.T5ForConditionalGeneration(transformers.T5Config(tie_word_embeddings=False, **sizes, **ends))
    model.lm_head.weight = torch.nn.Parameter(torch.randn(258, 16))
    model.generation_config.update(suppress_tokens=[*range(97), *range(123, 258)])
    model.save_pretrained(folder)
    return folder


def loaded(folder):
    import transformers

    return transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)


@pytest.mark.parametrize("by_name", [True, False])
def test_it_answers_the_bare_prompt_as_under_transformers_alone_in_a_context_that_just_holds_it(
    saved, sample_dataset, tmp_path, by_name
):
    import torch

    prompts = fb.Scorer(sample_dataset).prompts("lite")["prompt"]
    arguments = {"max_length": 1 + max(len(prompt.encode()) for prompt in prompts)}
    model, arguments = ("hf", arguments | {"pretrained": saved}) if by_name else (loaded(saved), arguments)
    fb.generate(model, arguments, **JOB, **GREEDY, out=tmp_path)
    asked = [engines.BOS, *prompts[0].encode()]
    [expected] = loaded(saved).generate(torch.tensor([asked]), max_new_tokens=12, do_sample=False).tolist()
    [answer] = next(iter(stored_answers(tmp_path))).itertuples()
    assert (answer.text, answer.prompt_tokens) == (engines.text_of(expected), len(asked))
    assert read_info(tmp_path).decoding == "plain+max_gen_toks=12"


def test_a_loaded_model_whose_output_layer_lm_eval_has_replaced_is_refused(saved, tmp_path):
    from lm_eval.models.huggingface import HFLM

    model = loaded(saved)
    lm = HFLM(model)
    if model.lm_head.weight is not model.shared.weight:
        pytest.skip("these releases of lm-eval and transformers leave the layer alone")
    with pytest.raises(FusionbenchError, match="replaced the model's output layer"):
        fb.generate(lm, **JOB, **GREEDY, out=tmp_path)

"""Loading, generating and training with transformers."""

import numpy as np
import pytest
import torch
import transformers
from inputs import DEVICE, integers
from models import bert, llama, sentences
from PIL import Image
from transformers import AutoModelForCausalLM, Trainer, TrainingArguments, pipeline


def prompt():
    return integers(3, 64, 2, 5)


@pytest.mark.quick
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_sharded_files_keep_their_dtype_and_ties(dtype):
    model = llama(tie_word_embeddings=True).to(getattr(torch, dtype))
    model.save_pretrained("m", max_shard_size="10KB")
    again = AutoModelForCausalLM.from_pretrained("m", dtype="auto", device_map=DEVICE)
    assert again.dtype == model.dtype and again.device.type == DEVICE
    assert again.lm_head.weight is again.model.embed_tokens.weight
    assert all(torch.equal(a, b) for a, b in zip(model.parameters(), again.parameters(), strict=True))
    assert torch.allclose(again(prompt()).logits.float(), model(prompt()).logits.float(), atol=0.1)


@pytest.mark.parametrize("where", ["auto", "offloaded"])
def test_device_maps(expect, where):
    llama().save_pretrained("m")
    first = 0 if DEVICE == "cuda" else "cpu"
    parts = {"model.layers.1": "disk", "lm_head": "cpu", "model.layers.0": first}
    parts |= dict.fromkeys(["model.embed_tokens", "model.norm", "model.rotary_emb"], first)
    model = AutoModelForCausalLM.from_pretrained(
        "m", device_map=parts if where != "auto" else where, offload_folder="o"
    )
    assert model.device.type == DEVICE
    expect(model.generate(prompt(), max_new_tokens=3))


def test_pickled_weights(expect):
    model = llama()
    model.config.save_pretrained("m")
    torch.save(model.state_dict(), "m/pytorch_model.bin")
    expect(AutoModelForCausalLM.from_pretrained("m").to(DEVICE)(prompt()).logits)


def test_a_whole_model_loads():
    torch.save(model := llama(), "whole.pt")
    assert torch.equal(torch.load("whole.pt", weights_only=False)(prompt()).logits, model(prompt()).logits)


def test_loading_draws_no_random_numbers():
    llama().save_pretrained("m")
    before = torch.get_rng_state()
    AutoModelForCausalLM.from_pretrained("m")
    assert torch.equal(torch.get_rng_state(), before)


def test_more_tokens(expect):
    model = llama()
    model.resize_token_embeddings(70)
    weight = model.get_input_embeddings().weight
    assert weight.device.type == DEVICE
    expect(weight[:64], (weight[64:] - weight[:64].mean(0)).abs().max() < 0.01, model(prompt()).logits.shape)


WAYS = {
    "greedy": {},
    "no_cache": {"use_cache": False},
    "static_cache": {"cache_implementation": "static", "disable_compile": True},
    "beams": {"num_beams": 3, "num_return_sequences": 2, "length_penalty": 0.5, "no_repeat_ngram_size": 2},
    "penalties": {"repetition_penalty": 1.5, "bad_words_ids": [[5], [7, 9]], "sequence_bias": [[[11], 2.0]]},
    "one_choice": {"do_sample": True, "top_k": 1, "temperature": 0.7},
    "narrow_choice": {"do_sample": True, "top_p": 1e-6, "min_p": 0.5, "typical_p": 0.99, "epsilon_cutoff": 1e-4},
    "guided": {"guidance_scale": 1.5},
}


@pytest.mark.parametrize("way", [pytest.param(each, marks=[pytest.mark.quick] * (each == "beams")) for each in WAYS])
def test_generate(expect, way):
    expect(llama().generate(prompt(), max_new_tokens=6, **WAYS[way])[:, 5:])


def test_generate_with_help(expect):
    model, ids = llama(), prompt()[:1].repeat(1, 2)
    looked_up = model.generate(ids, max_new_tokens=5, prompt_lookup_num_tokens=2)
    expect(looked_up, model.generate(ids, max_new_tokens=5, assistant_model=llama(rms_norm_eps=0.1)))


def test_generate_compiled(expect):
    expect(llama().generate(prompt(), max_new_tokens=8, cache_implementation="static")[:, 5:])


def test_sampling_follows_the_model_and_the_seed():
    model, ids = llama(), prompt()[:1]
    options = {"max_new_tokens": 1, "do_sample": True, "top_k": 0, "num_return_sequences": 4000}
    drawn = [transformers.set_seed(1) or model.generate(ids, **options)[:, -1] for _ in range(2)]
    shares = drawn[0].bincount(minlength=64) / 4000
    assert torch.equal(*drawn) and (shares - model(ids).logits[0, -1].softmax(0)).abs().max() < 0.03


def trainer(folder="run", model=None, **options):
    usual = {"max_steps": 4, "per_device_train_batch_size": 4, "learning_rate": 1e-3, "logging_steps": 1}
    usual |= {"save_steps": 2, "report_to": "none", "disable_tqdm": True, "train_sampling_strategy": "sequential"}
    arguments = TrainingArguments(folder, **usual | options)
    return Trainer(model or bert(), arguments, train_dataset=sentences(), eval_dataset=sentences(4))


def losses(trainer):
    return [row["loss"] for row in trainer.state.log_history if "loss" in row]


SETTINGS = {
    "plain": {},
    "accumulation": {"gradient_accumulation_steps": 2, "gradient_checkpointing": True, "label_smoothing_factor": 0.1},
    "adafactor": {"optim": "adafactor", "lr_scheduler_type": "cosine", "warmup_steps": 1},
    "best": {"eval_strategy": "steps", "eval_steps": 2, "load_best_model_at_end": True, "save_total_limit": 1},
    "workers": {"dataloader_num_workers": 2, "dataloader_persistent_workers": True, "skip_memory_metrics": False},
    "deterministic": {"full_determinism": True, "torch_empty_cache_steps": 1, "report_to": "tensorboard"},
}


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.quick] * (each == "plain")) for each in SETTINGS]
)
def test_trainer(expect, name):
    first = trainer(**SETTINGS[name])
    first.train()
    assert next(first.model.parameters()).is_cuda == (DEVICE == "cuda")
    expect(losses(first), first.evaluate()["eval_loss"], first.predict(sentences(2)).predictions)
    torch.use_deterministic_algorithms(False)


@pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")
@pytest.mark.parametrize("option", ["fp16", "bf16", "torch_compile"])
def test_trainer_option_changes_little(option):
    (plain := trainer("a")).train()
    changed, seen = trainer("b", **{option: True}), set()
    changed.model.classifier.register_forward_hook(lambda module, args, output: seen.add(output.dtype))
    changed.train()
    assert seen == {{"fp16": torch.float16, "bf16": torch.bfloat16}.get(option, torch.float32)}
    assert losses(changed) == pytest.approx(losses(plain), abs=0.03)


@pytest.mark.parametrize("fp16", [False, pytest.param(True, marks=pytest.mark.skipif(DEVICE == "cpu", reason="GPU"))])
def test_a_resumed_run_equals_a_whole_one(fp16):
    def model():
        (made := bert()).dropout.p = 0.3
        return made

    options = {"train_sampling_strategy": "random", "max_steps": 5, "save_steps": 3, "fp16": fp16}
    whole, resumed = trainer(model=model(), **options), trainer("again", model(), **options)
    whole.train()
    resumed.train(resume_from_checkpoint="run/checkpoint-3")
    assert all(torch.equal(a, b) for a, b in zip(whole.model.parameters(), resumed.model.parameters(), strict=True))
    assert torch.load("run/checkpoint-3/training_args.bin", weights_only=False).max_steps == 5


# These download pretrained models.


def picture():
    ramp = np.linspace(0, 255, 120)
    return Image.fromarray(
        np.dstack([*np.meshgrid(ramp, ramp), 128 + 100 * np.sin(np.outer(ramp, ramp) / 900)]).astype("uint8")
    )


def test_text_pipelines(expect):
    classify = pipeline("text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    assert classify.model.device.type == DEVICE
    rows = classify(["An odd film.", "Not bad, and not good either."], batch_size=2)
    words = pipeline("fill-mask", "distilbert/distilbert-base-uncased")("Paris is the [MASK] of France.", top_k=3)
    text = pipeline("text-generation", "distilbert/distilgpt2")("One, two,", max_new_tokens=4, do_sample=False)
    expect(
        [row["score"] for row in rows + words],
        [row["token"] for row in words],
        list(text[0]["generated_text"].encode()),
    )


def test_image_pipeline(expect):
    rows = pipeline("image-classification", "microsoft/resnet-50")(picture(), top_k=3)
    expect([row["score"] for row in rows], tolerance=2e-2)  # a resized pixel may differ by one level


def test_speech_pipeline(expect):
    time = np.arange(16000) / 16000
    sound = np.sin(2000 * time**2).astype("float32") * np.hanning(16000).astype("float32")
    listen = pipeline("automatic-speech-recognition", "openai/whisper-tiny")
    features = listen.feature_extractor(sound, sampling_rate=16000, device=DEVICE).input_features
    text = listen(sound, generate_kwargs={"max_new_tokens": 3, "language": "en", "num_beams": 1})["text"]
    expect(features, list(text.encode()))


def test_translation(expect):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small").to(DEVICE)
    tokenizer = transformers.AutoTokenizer.from_pretrained("google-t5/t5-small")
    batch = tokenizer("translate English to German: Good morning", return_tensors="pt").to(DEVICE)
    expect(model.generate(**batch, max_new_tokens=5, num_beams=2))

"""Each family of models at a tiny size: its output, its gradient, and what it generates."""

import pytest
import torch
import transformers
from inputs import filled, gradient_norm, integers, normal, probe

SIZES = {
    32: "hidden_size d_model n_embd embedding_size dim intermediate_size d_ff ffn_dim hidden_dim encoder_ffn_dim "
    "decoder_ffn_dim word_embed_proj_dim shared_expert_intermediate_size moe_intermediate_size projection_dim "
    "intermediate_size_mlp ffn_hidden_size d_inner output_hidden_size",
    2: "num_hidden_layers n_layer n_layers num_layers num_decoder_layers encoder_layers decoder_layers "
    "num_key_value_heads num_experts_per_tok",
    4: "num_attention_heads n_head n_heads num_heads encoder_attention_heads decoder_attention_heads "
    "num_local_experts num_experts n_routed_experts rotary_dim",
    8: "head_dim d_kv d_head patch_size",
    64: "vocab_size",
    0: "pad_token_id decoder_start_token_id",
    1: "bos_token_id eos_token_id",
}


def tiny(family, **options):
    """A configuration with `SIZES` for those of its settings that it has, in its parts too."""
    usual = transformers.AutoConfig.for_model(family).to_dict()
    return transformers.AutoConfig.for_model(family, **_shrunk(usual) | options)


def _shrunk(settings):
    sizes = {name: size for size, names in SIZES.items() for name in names.split() if name in settings}
    sizes = {name: size for name, size in sizes.items() if not isinstance(settings[name], (list, tuple))}
    parts = {name: _shrunk(each) for name, each in settings.items() if name in ("text_config", "vision_config")}
    return sizes | parts | ({"image_size": 32} if "image_size" in settings else {})


def text():
    mask = torch.tensor([[1] * 7, [0, 0, 1, 1, 1, 1, 1]])
    ids = integers(3, 64, 2, 7)
    return {"input_ids": ids, "attention_mask": mask.to(ids.device)}


def built(auto, family, options):
    return filled(getattr(transformers, auto).from_config(tiny(family, **options))).eval()


def cases(plain, quick=(), **special):
    families = dict.fromkeys(plain.split(), None) | special
    rows = [
        pytest.param(name, options or {}, id=name, marks=[pytest.mark.quick] * (name in quick))
        for name, options in families.items()
    ]
    return pytest.mark.parametrize(("family", "options"), rows)


LATENT = {"kv_lora_rank": 8, "q_lora_rank": 8, "qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "v_head_dim": 8}
LATENT |= {"num_key_value_heads": 4, "n_group": 2, "topk_group": 1, "first_k_dense_replace": 1}
LINEAR = {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2, "linear_num_value_heads": 4}


@cases(
    "gpt2 llama qwen2 qwen3 gemma phi phi3 opt bloom falcon gptj gpt_neox gpt_bigcode starcoder2 olmo2 cohere granite "
    "stablelm mpt smollm3 mamba mixtral qwen2_moe qwen3_moe olmoe granitemoe llama4_text",
    quick=("llama", "mixtral"),
    mistral={"sliding_window": 4},
    gemma2={"sliding_window": 4},
    gemma3_text={"sliding_window": 4},
    gpt_oss={"sliding_window": 4},
    gpt_neo={"attention_types": [[["global", "local"], 1]], "window_size": 4},
    deepseek_v2=LATENT,
    deepseek_v3=LATENT,
    mamba2={"num_heads": 8, "n_groups": 2, "state_size": 8, "chunk_size": 4},
    lfm2={"layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False},
    qwen3_next=LINEAR | {"layer_types": ["linear_attention", "full_attention"]},
)
def test_language_model(expect, family, options):
    model, batch = built("AutoModelForCausalLM", family, options), text()
    output = model(**batch, labels=batch["input_ids"].masked_fill(batch["attention_mask"].cumsum(1) < 2, -100))
    tokens = model.generate(**batch, max_new_tokens=3, min_new_tokens=3, do_sample=False)
    expect(output.loss, output.logits[:, -1], gradient_norm(model, output.loss), tokens[:, -3:])


@cases(
    "bert roberta xlm-roberta distilbert albert electra mpnet deberta deberta-v2 modernbert fnet roformer convbert",
    quick=("bert",),
    longformer={"attention_window": 4},
    big_bird={"attention_type": "original_full"},
)
def test_text_encoder(expect, family, options):
    model, batch = built("AutoModelForMaskedLM", family, options), text()
    batch["attention_mask"] = batch["attention_mask"].flip(1)
    output = model(**batch, labels=batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100))
    expect(output.loss, output.logits[0], gradient_norm(model, output.loss))


START = {"decoder_start_token_id": 0}


@cases("mt5 bart mbart pegasus marian m2m_100", t5=START, longt5=START, switch_transformers=START)
def test_translator(expect, family, options):
    model, batch = built("AutoModelForSeq2SeqLM", family, options), text()
    output = model(**batch, labels=integers(3, 64, 2, 4, seed=1))
    tokens = model.generate(**batch, max_new_tokens=3, num_beams=2, forced_eos_token_id=None)
    expect(output.loss, output.logits, gradient_norm(model, output.loss), tokens)


STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1], "num_stages": 2, "patch_size": 4, "out_features": ["stage2"]}
WINDOWS = {"embed_dim": 8, "depths": [2, 2], "num_heads": [2, 2], "window_size": 2, "patch_size": 4}
RESNET = {"embedding_size": 8, "hidden_sizes": [8, 8, 16, 16], "depths": [1, 1, 1, 1]}
PYRAMID = {"hidden_sizes": [8, 8, 16, 16], "depths": [1] * 4, "num_attention_heads": [1, 1, 2, 2]}


@cases(
    "vit deit dinov2 dinov3_vit siglip_vision_model clip_vision_model",
    quick=("vit",),
    beit={"use_relative_position_bias": True},
    resnet=RESNET,
    convnext=STAGES,
    convnextv2=STAGES,
    swin=WINDOWS,
    swinv2=WINDOWS,
    segformer=PYRAMID,
    mobilenet_v2={"depth_multiplier": 0.25},
    regnet={"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1], "groups_width": 4},
)
def test_image_encoder(expect, family, options):
    model = built("AutoModel", family, options)
    output = model(pixel_values=normal(2, 3, 32, 32)).last_hidden_state
    expect(output, gradient_norm(model, probe(output)))


@cases("clip siglip")
def test_image_and_text(expect, family, options):
    model = built("AutoModel", family, options)
    output = model(**text(), pixel_values=normal(2, 3, 32, 32), return_loss=True)
    expect(output.logits_per_image, gradient_norm(model, output.loss))


@cases(
    "",
    llava={"image_token_index": 2},
    paligemma={"image_token_index": 2},
    gemma3={"image_token_index": 2, "mm_tokens_per_image": 16},
)
def test_captioner(expect, family, options):
    model, ids = built("AutoModelForImageTextToText", family, options), integers(3, 64, 1, 20)
    ids[:, 1:17] = 2
    batch = {"input_ids": ids, "pixel_values": normal(1, 3, 32, 32)}
    if family != "llava":
        batch["token_type_ids"] = (ids == 2).long()
    logits = model(**batch).logits
    expect(logits, gradient_norm(model, probe(logits)), model.generate(**batch, max_new_tokens=2)[:, -2:])


DETECTOR = {
    "backbone_config": RESNET | {"model_type": "resnet", "out_indices": [2, 3, 4]},
    "num_queries": 5,
    "num_labels": 3,
}


@cases("", yolos={"image_size": [128, 128], "num_detection_tokens": 5}, detr=DETECTOR, deformable_detr=DETECTOR)
def test_detector(expect, family, options):
    model = built("AutoModelForObjectDetection", family, options)
    labels = [{"class_labels": integers(0, 2, 2), "boxes": normal(2, 4).sigmoid() / 2}]
    output = model(pixel_values=normal(1, 3, 128, 128), labels=labels)
    expect(output.loss, output.pred_boxes, gradient_norm(model, output.loss))


def test_segmenter(expect):
    model = built("AutoModelForSemanticSegmentation", "segformer", PYRAMID | {"decoder_hidden_size": 8})
    output = model(pixel_values=normal(2, 3, 32, 32), labels=integers(0, 2, 2, 32, 32))
    expect(output.loss, output.logits, gradient_norm(model, output.loss))


WAVES = {"conv_dim": [8, 8], "conv_stride": [5, 4], "conv_kernel": [10, 8], "num_conv_pos_embeddings": 8}
WAVES |= {"num_conv_pos_embedding_groups": 2}


@cases("", wav2vec2=WAVES, hubert=WAVES, wavlm=WAVES, **{"wav2vec2-conformer": WAVES})
def test_speech_with_ctc(expect, family, options):
    model = built("AutoModelForCTC", family, options)
    output = model(normal(2, 400), labels=integers(1, 64, 2, 4))
    expect(output.loss, output.logits, gradient_norm(model, output.loss))


@cases(
    "",
    whisper={"max_source_positions": 10, "begin_suppress_tokens": None},
    speech_to_text={"conv_channels": 8},
    moonshine={"encoder_num_hidden_layers": 1, "decoder_num_hidden_layers": 1},
)
def test_transcriber(expect, family, options):
    model = built("AutoModelForSpeechSeq2Seq", family, options)
    sound = normal(*{"whisper": (2, 80, 20), "speech_to_text": (2, 20, 80), "moonshine": (2, 2000)}[family])
    output = model(sound, labels=integers(3, 64, 2, 4))
    expect(output.loss, output.logits, gradient_norm(model, output.loss), model.generate(sound, max_new_tokens=3))


def test_audio_codec(expect):
    options = {"num_filters": 4, "upsampling_ratios": [4, 2], "codebook_size": 16, "codebook_dim": 32}
    model = built("AutoModel", "encodec", options | {"target_bandwidths": [30.0]})
    expect(model.encoder(normal(1, 1, 64)), model.decoder(normal(1, 32, 8)))


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("experts", ["eager", "batched_mm", "grouped_mm"])
def test_ways_to_run_a_mixture(expect, attention, experts):
    config = tiny("mixtral", output_router_logits=True)
    options = {"attn_implementation": attention, "experts_implementation": experts}
    model, batch = filled(transformers.AutoModelForCausalLM.from_config(config, **options)).train(), text()
    output = model(**batch, labels=integers(3, 64, 2, 7).masked_fill(batch["attention_mask"].cumsum(1) < 2, -100))
    expect(output.loss, output.aux_loss, gradient_norm(model, output.loss))

import diffusers
import pytest
import torch
from inputs import DEVICE, filled, gradient_norm, normal, probe

BLOCKS = {"block_out_channels": (8, 16), "layers_per_block": 1, "norm_num_groups": 4}


def unet():
    blocks = {
        "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D"),
        "up_block_types": ("CrossAttnUpBlock2D", "UpBlock2D"),
    }
    return filled(diffusers.UNet2DConditionModel(8, cross_attention_dim=8, attention_head_dim=2, **BLOCKS, **blocks))


def vae():
    blocks = {"down_block_types": ("DownEncoderBlock2D",) * 2, "up_block_types": ("UpDecoderBlock2D",) * 2}
    return filled(diffusers.AutoencoderKL(**BLOCKS, **blocks))


def stable_diffusion():
    absent = dict.fromkeys(["text_encoder", "tokenizer", "safety_checker", "feature_extractor"])
    scheduler = diffusers.DDIMScheduler(steps_offset=1, clip_sample=False)
    return diffusers.StableDiffusionPipeline(
        vae(), unet=unet(), scheduler=scheduler, requires_safety_checker=False, **absent
    )


def draw(pipeline, **options):
    text = {"prompt_embeds": normal(1, 3, 8), "negative_prompt_embeds": normal(1, 3, 8, seed=1)}
    return pipeline(**text, num_inference_steps=2, output_type="np", **options).images


@pytest.mark.parametrize("way", ["plain", "freeu", "sliced", "reloaded"])
def test_text_to_image(expect, way):
    pipeline = stable_diffusion()
    if way == "freeu":
        pipeline.enable_freeu(0.9, 0.2, 1.2, 1.4)
    elif way == "sliced":
        pipeline.enable_attention_slicing()
    elif way == "reloaded":
        pipeline.save_pretrained("p")
        pipeline = type(pipeline).from_pretrained("p", text_encoder=None, tokenizer=None).to(DEVICE)
    expect(draw(pipeline, latents=normal(1, 4, 8, 8)))


@pytest.mark.parametrize("device", ["cpu", DEVICE], ids=["cpu", "gpu"])
def test_a_seed_gives_one_picture(device):
    first, again = (draw(stable_diffusion(), generator=torch.Generator(device).manual_seed(3)) for _ in range(2))
    assert (first == again).all()


@pytest.mark.parametrize(
    "name",
    [
        "DDIM",
        "PNDM",
        "EulerDiscrete",
        "HeunDiscrete",
        "DPMSolverMultistep",
        "UniPCMultistep",
        "DEISMultistep",
        "LMSDiscrete",
        "FlowMatchEulerDiscrete",
    ],
)
def test_scheduler(expect, name):
    scheduler, x = getattr(diffusers, f"{name}Scheduler")(), normal(1, 2, 3, 3)
    scheduler.set_timesteps(5, device=DEVICE)
    for time in scheduler.timesteps:
        x = scheduler.step(x.sin(), time, x).prev_sample
    expect(x, tolerance=5e-3)


def test_training_with_an_average_and_checkpoints(expect):
    from diffusers.training_utils import EMAModel

    model, x, time = unet().train(), normal(2, 4, 8, 8), torch.tensor([10, 700], device=DEVICE)
    model.enable_gradient_checkpointing()
    average, optimizer = EMAModel(model.parameters(), foreach=True), torch.optim.SGD(model.parameters(), 0.1)
    noisy = diffusers.DDPMScheduler().add_noise(x, x.flip(0), time)
    loss = torch.nn.functional.mse_loss(model(noisy, time, normal(2, 3, 8)).sample, x.flip(0))
    norm = gradient_norm(model, loss)
    optimizer.step(), average.step(model.parameters())
    expect(loss, norm, average.shadow_params[1], vae().encode(normal(1, 3, 16, 16)).latent_dist.kl())


HEADS = {"num_attention_heads": 2, "attention_head_dim": 8, "num_layers": 1}


def test_diffusion_transformers(expect):
    time, text, pooled = torch.tensor([3], device=DEVICE), normal(1, 3, 8), normal(1, 8)
    conditions = {"joint_attention_dim": 8, "pooled_projection_dim": 8, "in_channels": 4}
    dit = filled(diffusers.DiTTransformer2DModel(**HEADS, sample_size=8, num_embeds_ada_norm=10)).eval()
    sd3 = filled(diffusers.SD3Transformer2DModel(8, **HEADS, **conditions, caption_projection_dim=16))
    flux = filled(
        diffusers.FluxTransformer2DModel(**HEADS, **conditions, num_single_layers=1, axes_dims_rope=(2, 2, 4))
    )
    outputs = [
        dit(normal(1, 4, 8, 8), time, time).sample,
        sd3(normal(1, 4, 8, 8), text, pooled, time).sample,
        flux(normal(1, 6, 4), text, pooled, time / 10, normal(6, 3), normal(3, 3)).sample,
    ]
    expect(outputs, [gradient_norm(model, probe(each)) for model, each in zip((dit, sd3, flux), outputs)])

import peft
import pytest
import torch
from inputs import DEVICE, filled, gradient_norm, integers
from models import llama

ON = {"target_modules": ["q_proj", "v_proj"], "task_type": "CAUSAL_LM"}
ADAPTERS = {
    "lora": peft.LoraConfig(r=4, **ON),
    "dora": peft.LoraConfig(r=4, use_dora=True, use_rslora=True, modules_to_save=["lm_head"], **ON),
    "embedding": peft.LoraConfig(r=4, target_modules=["embed_tokens"], task_type="CAUSAL_LM"),
    "loha": peft.LoHaConfig(r=4, **ON),
    "lokr": peft.LoKrConfig(r=4, **ON),
    "oft": peft.OFTConfig(oft_block_size=4, **ON),
    "ia3": peft.IA3Config(feedforward_modules=[], **ON),
    "prompt": peft.PromptTuningConfig(num_virtual_tokens=3, task_type="CAUSAL_LM"),
    "prefix": peft.PrefixTuningConfig(num_virtual_tokens=3, task_type="CAUSAL_LM"),
}


def adapted(config):
    model = peft.get_peft_model(llama(), config)
    for name, each in model.named_parameters():
        if each.requires_grad:
            filled(model, name)
    return model


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.quick] * (each == "lora")) for each in ADAPTERS]
)
def test_train_save_and_merge(expect, name):
    model, ids = adapted(ADAPTERS[name]), integers(3, 64, 2, 6)
    optimizer = torch.optim.SGD([each for each in model.parameters() if each.requires_grad], 0.1)
    loss = model(input_ids=ids, labels=ids).loss
    norm = gradient_norm(model, loss)
    optimizer.step()
    model.eval().save_pretrained("adapter")
    again = peft.PeftModel.from_pretrained(llama(), "adapter").to(DEVICE)
    merged = again if name in ("prompt", "prefix") else again.merge_and_unload()
    expect(loss, norm, model(input_ids=ids).logits, merged(input_ids=ids).logits)


@pytest.mark.parametrize("start", ["gaussian", "pissa", "pissa_niter_2", "olora", "orthogonal"])
def test_a_new_adapter_changes_nothing(start):
    ids = integers(3, 64, 2, 6)
    model = peft.get_peft_model(llama(), peft.LoraConfig(r=4, init_lora_weights=start, **ON))
    assert torch.allclose(model(input_ids=ids).logits, llama()(ids).logits, atol=1e-3)


def test_float32_adapters_on_a_16_bit_model(expect):
    model, ids = peft.get_peft_model(llama().bfloat16(), ADAPTERS["lora"]), integers(3, 64, 2, 6)
    filled(model, "lora_").gradient_checkpointing_enable()
    loss = model.train()(input_ids=ids, labels=ids).loss
    expect(loss, gradient_norm(model, loss), tolerance=5e-2)

import accelerate
import pytest
import torch
from accelerate.state import AcceleratorState
from inputs import DEVICE, filled, normal
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


def network():
    return nn.Sequential(nn.Linear(4, 8), nn.LayerNorm(8), nn.Linear(8, 3))


@pytest.mark.parametrize("precision", ["no", "bf16", "fp16"])
def test_loop(expect, precision):
    AcceleratorState._reset_state(reset_partial_state=True)
    accelerator = accelerate.Accelerator(mixed_precision=precision, gradient_accumulation_steps=2)
    model, x = filled(network()).cpu(), normal(16, 4, device="cpu")
    optimizer = torch.optim.AdamW(model.parameters(), 0.01)
    schedule, loader = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5), DataLoader(TensorDataset(x, x[:, :3]), 4)
    model, optimizer, schedule, loader = accelerator.prepare(model, optimizer, schedule, loader)
    losses = []
    for inputs, targets in loader:
        assert inputs.device.type == DEVICE
        with accelerator.accumulate(model):
            losses.append(nn.functional.mse_loss(model(inputs), targets))
            accelerator.backward(losses[-1] / 100)
            if accelerator.sync_gradients:
                accelerator.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step(), schedule.step(), optimizer.zero_grad()
    accelerator.save_state("state")
    filled(model)
    accelerator.load_state("state")
    expect(losses, accelerator.unwrap_model(model)[2].bias, tolerance=1e-3 if precision == "no" else 5e-2)
    AcceleratorState._reset_state(reset_partial_state=True)


def test_empty_weights_and_offloading(expect):
    torch.save(filled(network()).state_dict(), "weights.bin")
    with accelerate.init_empty_weights():
        model = network()
    assert model[0].weight.is_meta
    model = accelerate.load_checkpoint_and_dispatch(model, "weights.bin", device_map="auto")
    expect(model(normal(2, 4)), accelerate.cpu_offload(filled(network()).cpu(), DEVICE)(normal(2, 4)))


def test_a_batch_that_does_not_fit_is_made_smaller():
    @accelerate.find_executable_batch_size(starting_batch_size=2**36, reduce_batch_size_fn=lambda: sizes.pop())
    def train(batch_size):
        return len(torch.ones(batch_size, 64, device=DEVICE))

    sizes = [8]
    assert train() == 8

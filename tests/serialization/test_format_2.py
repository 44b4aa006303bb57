"""Format 2 goes on opening. The fixture is `gradpy.save(contents(), ...)` of 0.2.0, and neither may ever change."""

from pathlib import Path

import pytest
from saved_files import describe

import gradpy
import gradpy.nn.functional as F
from gradpy import nn

FORMAT_2 = Path(__file__).with_name("format2.safetensors")


def step(model, optimizer, scheduler):
    optimizer.zero_grad()
    loss = F.cross_entropy(model(gradpy.arange(48.0).sin().view(4, 3, 4)), gradpy.arange(4) % 3)
    loss.backward()
    optimizer.step()
    scheduler.step()
    return loss.item()


def contents():
    encoder = nn.TransformerEncoderLayer(4, 2, 4, 0.0, F.gelu, batch_first=True)
    model = nn.Sequential(nn.Conv1d(3, 2, 1, bias=False), nn.BatchNorm1d(2), encoder, nn.Flatten(), nn.Linear(8, 3))
    for number, each in enumerate(model.parameters()):
        each.data.copy_((gradpy.arange(each.numel()) + number).cos().view_as(each))
    optimizer = gradpy.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    training = model, optimizer, gradpy.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    step(*training)
    base, loop = gradpy.arange(6.0), []
    loop.append(loop)
    values = [
        gradpy.tensor([1.5, -2.0], dtype=gradpy.bfloat16),
        gradpy.tensor([0.5], device="cpu").to(gradpy.float8_e4m3fn),
        gradpy.tensor([1 - 2j]),
        gradpy.tensor([0.1j], dtype=gradpy.complex128, device="cpu"),
        gradpy.empty(2, dtype=gradpy.int8, device="meta"),
        gradpy.uint16,
    ]
    sparse = gradpy.sparse_coo_tensor([[0, 2]], [1.0, 2.0], (3,))
    return {"training": training, "values": values, "views": [base, base[1::2]], "loop": loop, "sparse": sparse}


@pytest.fixture
def saved():
    return gradpy.load(FORMAT_2)


def test_values_keep_their_dtypes(saved):
    assert describe(saved["values"]) == describe(contents()["values"])
    assert saved["sparse"].is_sparse and saved["sparse"].to_dense().tolist() == [1, 0, 2]


def test_views_and_references_still_share(saved):
    base, odd = saved["views"]
    odd.neg_()
    assert base.tolist() == [0, -1, 2, -3, 4, -5]
    assert saved["loop"][0] is saved["loop"]


def test_a_whole_model_optimizer_and_scheduler_train_on(saved):
    unbroken = contents()["training"]
    want = [step(*unbroken) for _ in range(3)]
    assert [step(*saved["training"]) for _ in range(3)] == pytest.approx(want, rel=1e-4)

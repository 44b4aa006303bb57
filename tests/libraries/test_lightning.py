import lightning as L
import pytest
import torch
import torchmetrics
from inputs import DEVICE, filled, normal
from lightning.pytorch import callbacks, loggers
from lightning.pytorch.tuner import Tuner
from lightning.pytorch.utilities.model_summary import ModelSummary
from torch import nn
from torch.utils.data import DataLoader, TensorDataset


class Net(L.LightningModule):
    def __init__(self, lr=0.05):
        super().__init__()
        self.save_hyperparameters()
        self.layers = nn.Sequential(nn.Linear(4, 8, bias=False), nn.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 3))
        self.score = torchmetrics.F1Score("multiclass", num_classes=3, average="macro")
        self.example_input_array = torch.zeros(2, 4)
        filled(self).cpu()

    def forward(self, x):
        return self.layers(x.to(self.layers[0].weight.dtype))

    def training_step(self, batch, index):
        assert batch[0].device.type == self.device.type == DEVICE
        loss = nn.functional.cross_entropy(self(batch[0]), batch[1])
        self.log("loss", loss, on_epoch=True)
        return loss

    def validation_step(self, batch, index):
        self.score(self(batch[0]), batch[1])
        self.log_dict({"score": self.score, "mean": self(batch[0]).float().mean()})

    test_step = validation_step

    def configure_optimizers(self):
        optimizer = torch.optim.SGD(self.parameters(), self.hparams.lr, 0.9)
        return [optimizer], [torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.8)]


def loader(**options):
    x = normal(16, 4, device="cpu")
    return DataLoader(TensorDataset(x, x[:, :3].argmax(1)), 8, **options)


def trainer(**options):
    return L.Trainer(**{"max_epochs": 3, "enable_progress_bar": False, "log_every_n_steps": 1} | options)


SETTINGS = {
    "plain": lambda: {},
    "clipped": lambda: {"gradient_clip_val": 0.1, "accumulate_grad_batches": 2, "deterministic": "warn"},
    "bf16-mixed": lambda: {"precision": "bf16-mixed"},
    "bf16-true": lambda: {"precision": "bf16-true"},
    "16-mixed": lambda: {"precision": "16-mixed" if DEVICE == "cuda" else "32-true"},
    "logged": lambda: {
        "logger": loggers.TensorBoardLogger("logs"),
        "callbacks": [callbacks.LearningRateMonitor(), callbacks.DeviceStatsMonitor()],
        "profiler": "simple",
    },
    "averaged": lambda: {
        "callbacks": [callbacks.StochasticWeightAveraging(0.01, 1, 1), callbacks.EarlyStopping("mean")]
    },
    "pruned": lambda: {  # Lightning's reset to the first weights shares them on cpu, and so gives other answers there
        "callbacks": [callbacks.ModelPruning("l1_unstructured", [], ["weight"], use_lottery_ticket_hypothesis=False)],
        "detect_anomaly": True,
    },
}


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.quick] * (each == "plain")) for each in SETTINGS]
)
def test_fit(expect, name):
    (fitted := trainer(**SETTINGS[name]())).fit(model := Net(), loader(), loader())
    loss = fitted.callback_metrics["loss_epoch"]
    torch.use_deterministic_algorithms(False)
    expect(
        loss,
        model.layers[3].weight[0],
        fitted.test(model, loader())[0]["mean"],
        tolerance=0.1 if "16" in name else 1e-3,
    )


def test_a_compiled_model_trains_like_an_eager_one():
    (eager := trainer()).fit(first := Net(), loader())
    (compiled := trainer()).fit(torch.compile(second := Net()), loader())
    assert torch.allclose(first.layers[3].weight, second.layers[3].weight, atol=1e-5)
    assert torch.allclose(eager.callback_metrics["loss_epoch"], compiled.callback_metrics["loss_epoch"])


def test_resume_with_workers(expect):
    data = loader(num_workers=1, persistent_workers=True)
    (first := trainer(max_epochs=1)).fit(Net(), data)
    path = first.checkpoint_callback.best_model_path
    trainer().fit(model := Net(), data, ckpt_path=path)
    expect(model.layers[3].bias, Net.load_from_checkpoint(path).layers[3].bias)


def test_summary_and_tuner(expect):
    summary = ModelSummary(Net(), max_depth=2)
    found = Tuner(trainer(max_epochs=20)).lr_find(Net(), loader(), num_training=5, update_attr=False)
    expect(summary.total_parameters, summary.total_flops, summary.out_sizes[1], found.results["loss"])


def test_fabric(expect):
    fabric = L.Fabric()
    with fabric.init_module(empty_init=True):
        model = nn.Linear(4, 3)
    model, optimizer = fabric.setup(filled(model), torch.optim.SGD(model.parameters(), 0.1))
    for x, y in fabric.setup_dataloaders(loader()):
        fabric.backward(nn.functional.cross_entropy(model(x), y))
        optimizer.step(), optimizer.zero_grad()
    fabric.save("state.ckpt", {"model": model, "optimizer": optimizer})
    expect(fabric.load("state.ckpt")["model"]["bias"])

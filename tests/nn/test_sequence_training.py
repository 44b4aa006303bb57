"""Language models on the GPU, trained beside PyTorch's from the same weights."""

import numpy as np
import pytest
import torch

import gradpy

WORDS, WIDTH, LENGTH = 16, 16, 8
BATCHES = (np.random.default_rng(0).integers(0, WORDS, (10, 4, 1)) + np.arange(LENGTH + 1)) % WORDS


def language_model(lib, kind):
    nn = lib.nn

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.words = nn.Embedding(WORDS, WIDTH, padding_idx=0)
            if kind == "lstm":
                self.body = nn.LSTM(WIDTH, WIDTH, 2, batch_first=True)
            else:
                self.body = nn.Transformer(WIDTH, 2, 1, 1, 32, dropout=0.0, batch_first=True)
            self.head = nn.Linear(WIDTH, WORDS)

        def forward(self, tokens):
            x = self.words(tokens)
            if kind == "lstm":
                return self.head(self.body(x)[0])
            mask = nn.Transformer.generate_square_subsequent_mask(LENGTH)
            return self.head(self.body(x, x, tgt_mask=mask, src_key_padding_mask=tokens == 0))

    return Model()


def steps(lib, model):
    """Yields the loss of each Adam step."""
    optimizer = lib.optim.Adam(model.parameters(), lr=2e-2)
    for batch in map(lib.tensor, BATCHES):
        optimizer.zero_grad()
        loss = lib.nn.functional.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        yield loss


@pytest.mark.parametrize("kind", ["lstm", "transformer"])
def test_ten_steps_follow_pytorch_without_reading_a_value(gpu, monkeypatch, kind):
    torch.manual_seed(0)
    theirs, ours = language_model(torch, kind), language_model(gradpy, kind)
    ours.load_state_dict({key: gradpy.tensor(value.numpy()) for key, value in theirs.state_dict().items()})
    with monkeypatch.context() as patch:
        patch.setattr(gpu.stream, "read", lambda *args: pytest.fail("a step read a value"))
        losses = list(steps(gradpy, ours))
    got, want = ([each.item() for each in run] for run in (losses, steps(torch, theirs)))
    np.testing.assert_allclose(got, want, rtol=0, atol=1e-4)
    assert got[-1] < 0.9 * got[0]

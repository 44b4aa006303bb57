import numpy as np


def residual_network(t):
    nn = t.nn

    def stage(inputs, outputs, size, stride):
        return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))

    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            self.first, self.second = stage(inputs, outputs, 3, stride), stage(outputs, outputs, 3, 1)
            self.shortcut = nn.Identity() if stride == 1 else stage(inputs, outputs, 1, stride)
            self.relu = nn.ReLU(inplace=True)

        def forward(self, x):
            out = self.second(self.relu(self.first(x)))
            out += self.shortcut(x)
            return self.relu(out)

    blocks = stage(4, 4, 3, 1), nn.ReLU(), Block(4, 4, 1), Block(4, 4, 2)
    return t.randomized(nn.Sequential(*blocks, nn.Flatten(), nn.Linear(64, 4)))


def test_a_residual_network_follows_pytorch_for_ten_steps(device, agree):
    histories = []

    def run(t):
        model, losses = residual_network(t), []
        optimizer = t.lib.optim.SGD(model.parameters(), lr=0.02, momentum=0.9, weight_decay=5e-4)
        batches = [(t.randn(8, 4, 8, 8), t.lib.tensor(t.rng.integers(0, 4, 8))) for _ in range(2)]
        for images, labels in batches * 5:
            optimizer.zero_grad()
            loss = t.F.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        histories.append(losses)
        return model.state_dict(), model.eval()(images)

    agree(run)
    ours, theirs = histories
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
    assert ours[-2] < ours[0] / 2

"""Small models of the common kinds, whose ops would show a cliff that the timed training steps do not meet."""

from collections.abc import Callable
from typing import Any

import numpy as np
from kernels import Kernel


def _prepared(lib: Any, model: Any, device: Any) -> Any:
    """With the same weights in every library."""
    rng = np.random.default_rng(0)
    for each in model.parameters():
        values = rng.standard_normal(tuple(each.shape), np.float32)
        each.data = lib.from_numpy(values * (each[0].numel() ** -0.5 if each.ndim > 1 else 0.1) + (each.ndim == 1))
    return model.to(device)


def trained(build: Callable[[Any, Any], Any]) -> Callable[..., Callable[[], Any]]:
    """Times the forward and the backward pass. `build` gives the layers, and a function of them and the input."""

    def make(lib: Any, x: Any) -> Callable[[], Any]:
        layers, forward = build(lib, x)
        model = _prepared(lib, lib.nn.ModuleList(layers), x.device)

        def work() -> Any:
            model.zero_grad()
            result = forward(*model)
            result.square().mean().backward()
            return result.detach()

        return work

    return make


def vit(lib: Any, x: Any) -> tuple[list[Any], Any]:
    """Two blocks of ViT-Tiny, on 197 tokens."""
    nn = lib.nn
    blocks = [nn.TransformerEncoderLayer(192, 3, 768, 0.0, "gelu", batch_first=True, norm_first=True) for _ in range(2)]

    def forward(patches: Any, token: Any, body: Any, head: Any) -> Any:
        tokens = lib.cat([token.weight.expand(len(x), 1, -1), patches(x).flatten(2).mT], 1)
        return head(body(tokens)[:, 0])

    return [nn.Conv2d(3, 192, 16, 16), nn.Embedding(1, 192), nn.Sequential(*blocks), nn.Linear(192, 1000)], forward


def unet(lib: Any, x: Any) -> tuple[list[Any], Any]:
    nn, F = lib.nn, lib.nn.functional

    def block(ins: int, outs: int) -> Any:
        return nn.Sequential(nn.Conv2d(ins, outs, 3, padding=1), nn.GroupNorm(8, outs), nn.SiLU())

    def joined(coarse: Any, fine: Any) -> Any:
        return lib.cat([F.interpolate(coarse, scale_factor=2, mode="bilinear"), fine], 1)

    def forward(down1: Any, down2: Any, middle: Any, up2: Any, up1: Any, head: Any) -> Any:
        first = down1(x)
        second = down2(F.max_pool2d(first, 2))
        return head(up1(joined(up2(joined(middle(F.avg_pool2d(second, 2)), second)), first)))

    return [block(3, 32), block(32, 64), block(64, 64), block(128, 32), block(64, 32), nn.Conv2d(32, 3, 1)], forward


def mobilenet(lib: Any, x: Any) -> tuple[list[Any], Any]:
    """The first stages of MobileNetV2."""
    nn = lib.nn

    def layer(ins: int, outs: int, size: int = 1, stride: int = 1, groups: int = 1) -> list[Any]:
        return [
            nn.Conv2d(ins, outs, size, stride, size // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outs),
            nn.ReLU6(),
        ]

    layers = layer(3, 16, 3, 2)
    for ins, outs, stride in (16, 24, 2), (24, 24, 1), (24, 32, 2), (32, 64, 2):
        layers += layer(ins, 6 * ins) + layer(6 * ins, 6 * ins, 3, stride, 6 * ins) + layer(6 * ins, outs)[:2]
    return [nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 1000))], lambda net: net(x)


def graph_network(lib: Any, x: Any) -> tuple[list[Any], Any]:
    """Two layers that average each node's neighbours, over ten edges a node."""
    source, target = lib.from_numpy(np.random.default_rng(1).integers(0, len(x), (2, 10 * len(x)))).to(x.device)

    def forward(*layers: Any) -> Any:
        degrees, state = x.new_ones(len(x)).index_add(0, target, x.new_ones(len(target))), x
        for layer in layers:
            own = layer(state)
            state = (own.index_add(0, target, own[source]) / degrees[:, None]).relu()
        return state

    return [lib.nn.Linear(64, 64) for _ in range(2)], forward


def sampling(lib: Any, state: Any, *cache: Any) -> Callable[[], Any]:
    """One token from two layers of GPT-2's width and its vocabulary, after 512 others."""
    nn, F = lib.nn, lib.nn.functional
    sizes = (768, 2304), (768, 768), (768, 3072), (3072, 768)
    layers = nn.ModuleList(nn.Linear(*each) for each in (*sizes, *sizes, (768, 50257)))
    *blocks, head = _prepared(lib, layers, state.device)

    @lib.no_grad()
    def work() -> Any:
        x = state
        for qkv, mix, grow, shrink in blocks[:4], blocks[4:]:
            query, *newest = qkv(F.layer_norm(x, (768,))).view(3, 12, 1, 64)
            key, value = (lib.cat(pair, 1) for pair in zip(cache, newest))
            x = x + mix(F.scaled_dot_product_attention(query, key, value).view(1, 768))
            x = x + shrink(F.gelu(grow(F.layer_norm(x, (768,)))))
        chances = head(F.layer_norm(x, (768,))).topk(50).values.softmax(-1)
        lib.multinomial(chances, 1)
        return chances

    return work


def table(hardware: bool) -> dict[str, Kernel]:
    grow = 16 if hardware else 1
    return {
        "ViT": Kernel(trained(vit), [(4 * grow, 3, 224, 224)]),
        "U-Net": Kernel(trained(unet), [(4 * grow, 3, 64, 64)]),
        "MobileNet": Kernel(trained(mobilenet), [(8 * grow, 3, 128, 128)]),
        "graph network": Kernel(trained(graph_network), [(20000 * grow, 64)]),
        "sampling a token": Kernel(sampling, [(1, 768), (12, 512, 64), (12, 512, 64)]),
    }

"""What libraries use beyond tensors and layers. Where PyTorch has it, one script must print the same on both."""

CUSTOM_OPS = """
    @torch.library.custom_op("mine::scaled", mutates_args=())
    def scaled(x: torch.Tensor, by: float = 2.0) -> torch.Tensor:
        return torch.from_numpy(x.cpu().numpy() * by).to(x.device)

    x = torch.ones(2, requires_grad=True)
    print(error_of(lambda: scaled(x).sum().backward()))
    scaled.register_fake(lambda x, by=2.0: torch.empty_like(x))
    scaled.register_autograd(
        lambda ctx, grad: (grad * ctx.by, None), setup_context=lambda ctx, inputs, output: setattr(ctx, "by", inputs[1])
    )
    (torch.ops.mine.scaled(x, by=3.0) + torch.ops.mine.scaled.default(x)).sum().backward()
    print(x.grad.tolist(), scaled(x.to("meta")).shape, hasattr(torch.ops.mine, "other"))

    @torch.library.register_vmap("mine::scaled")
    def whole(info, in_dims, x, by=2.0):
        return scaled(x, by), in_dims[0]

    rows = torch.arange(6.0).view(2, 3).requires_grad_()
    mapped = torch.vmap(torch.vmap(lambda x: scaled(x, 3.0)), 1)(rows)
    print(mapped.tolist(), torch.autograd.grad(mapped.square().sum(), rows)[0].tolist())

    @torch.library.custom_op("mine::both", mutates_args=())
    def both(xs: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        return xs[0] + xs[1], xs[0] - xs[1]

    both.register_autograd(lambda ctx, a, b: [a + b, a - b])
    a, b = both([x, 2 * x])
    print(torch.autograd.grad((a + 3 * b).sum(), x)[0].tolist())

    @torch.library.custom_op("mine::clear", mutates_args=["x"])
    def clear(x: torch.Tensor) -> None:
        x.zero_()

    clear(y := torch.ones(1))
    print(y.item(), error_of(lambda: clear.register_autograd(print)))

    library = torch.library.Library("older", "DEF")
    library.define("cube(Tensor x) -> Tensor")
    library.impl("cube", lambda x: x**3, "CompositeImplicitAutograd")
    print(torch.autograd.grad(torch.ops.older.cube(x).sum(), x)[0].tolist())
"""

TREES = """
    import collections
    from torch.utils import _pytree as pytree

    class Box:
        def __init__(self, item): self.item = item

    Pair = collections.namedtuple("Pair", "a b")
    tree = {"b": [1, None, Pair(2, 3)], "a": collections.OrderedDict(z=(4,))}
    leaves, spec = pytree.tree_flatten(tree)
    print(leaves, spec.num_leaves, pytree.tree_unflatten(range(5), spec), pytree.tree_map_only(int, str, tree))
    print(len(pytree.tree_leaves(Box([1, 2]))), error_of(lambda: pytree.tree_unflatten([1], spec)))
    pytree.register_pytree_node(Box, lambda box: ([box.item], None), lambda items, _: Box(*items))
    print(pytree.tree_map(lambda a, b: a + b, Box([1, 2]), Box([3, 4])).item)
"""

OTHERS = """
    from torch.utils.flop_counter import FlopCounterMode

    model = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3), torch.nn.Flatten(), torch.nn.Linear(12, 5))
    with FlopCounterMode(display=False) as counter:
        model(torch.ones(4, 2, 4, 4)).sum().backward()
    print(counter.get_total_flops())

    a, b = torch.nn.Parameter(torch.ones(1)), torch.zeros(2)
    torch.utils.swap_tensors(a, b)
    print(type(a).__name__, a.tolist(), type(b).__name__, b.requires_grad)
    print(error_of(lambda: torch._check(False)), error_of(lambda: torch._assert(False, "no")), torch.typename(a.cpu()))
"""

START = """
    import torch

    def error_of(call):
        try:
            call()
        except Exception as error:
            return type(error).__name__
"""


def test_a_script_prints_what_it_does_on_pytorch(printed):
    code = START + CUSTOM_OPS + TREES + OTHERS
    ours = printed(code).splitlines()
    assert len(ours) == 12 and ours == printed(code, command="python").splitlines()


def test_what_is_lacking_imports_and_raises_by_name(printed):
    code = """
        import importlib.util, pytest, torch
        from torch.distributed.fsdp import FullyShardedDataParallel
        from torch.distributed.tensor import DTensor

        assert not isinstance(torch.ones(1), DTensor)
        with pytest.raises(NotImplementedError, match="has no torch.distributed.fsdp.FullyShardedDataParallel"):
            FullyShardedDataParallel(torch.nn.Linear(1, 1))
        with pytest.raises(NotImplementedError, match="has no torch.quantize_per_tensor"):
            torch.quantize_per_tensor(torch.ones(1), 1.0, 0, torch.qint8)
        with pytest.raises(OSError, match="native library"):
            torch.ops.load_library("mine.so")
        for owner in torch, torch.distributed, torch._C, torch.ops, torch.ops.aten, DTensor:
            assert not hasattr(owner, "no_such_name")
        assert importlib.util.find_spec("torch.no_such_module") is None
    """
    printed(code)

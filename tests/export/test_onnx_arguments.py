"""The arguments of `export`, what it refuses, and what it warns of."""

import io
import subprocess
import sys

import numpy as np
import onnx
import pytest
from deployed import assert_same, check, session

import gradpy
from gradpy import nn, randn
from gradpy.onnx import Dim, OnnxExporterError, OnnxExporterWarning, TrainingMode, export, is_in_onnx_export

pytestmark = [pytest.mark.usefixtures("on_cpu"), pytest.mark.filterwarnings("error::gradpy.onnx.OnnxExporterWarning")]


def ports(listed):
    return {each.name: [dim.dim_param or dim.dim_value for dim in each.type.tensor_type.shape.dim] for each in listed}


def running(program):
    return session(program.model_proto.SerializeToString())


class Several(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 400)

    def forward(self, x, pair, scale=1.0, shift=None):
        return {"scores": self.layer(x * scale + shift), "nothing": None, "rest": (pair[0] + pair[1], x, x)}


def test_names_and_nesting():
    model, args = Several(), (randn(2, 3), [randn(2), randn(2)])
    axes = {"images": {0: "batch"}, "pair_0": [0], "pair_1": [0], "scores": {0: "rows"}}
    program = export(
        model,
        args,
        kwargs={"shift": randn(3), "scale": 2.0},
        input_names=["images"],
        output_names=["scores"],
        dynamic_axes=axes,
    )
    graph = program.model_proto.graph
    onnx.checker.check_model(program.model_proto, full_check=True)
    first, second = ["pair_0_dynamic_axes_1"], ["pair_1_dynamic_axes_1"]
    assert ports(graph.input) == {"images": ["batch", 3], "pair_0": first, "pair_1": second, "shift": [3]}
    assert ports(graph.output) == {
        "scores": ["rows", 400],
        "output_1": first,
        "output_2": ["batch", 3],
        "output_3": ["batch", 3],
    }
    assert {each.name for each in graph.initializer} >= {"layer.weight", "layer.bias"}
    args, shift = (randn(5, 3), [randn(4), randn(4)]), randn(3)
    assert_same(running(program), model, *args, shift=shift, scale=2.0)
    gradpy.testing.assert_close(program(*args, shift=shift)[0], model(*args, 2.0, shift)["scores"])


def test_the_older_exporters_keywords():
    args = randn(2, 3), (randn(2), randn(2))
    assert_same(
        running(export(model := Several(), (*args, {"shift": randn(3)}), dynamo=False)), model, *args, shift=randn(3)
    )


@pytest.mark.parametrize(
    "shapes",
    [
        {"input": {0: Dim("n", min=1, max=64)}},
        ({0: Dim.DYNAMIC},),
        [[Dim.AUTO, Dim.AUTO]],
        {"input": ("n", Dim.STATIC)},
    ],
)
def test_spellings_of_dynamic_shapes(shapes):
    check(nn.Linear(3, 2), lambda n: (randn(n, 3),), [3], [1], [8], dynamic=shapes)


def test_destinations(tmp_path):
    model, x = nn.Linear(30, 20), randn(2, 30)
    program = export(model, x, tmp_path / "whole.onnx", verify=True)
    program.save(file := io.BytesIO())
    for _ in range(2):
        export(model, (x,), str(tmp_path / "apart.onnx"), external_data=True)
    assert {each.name for each in tmp_path.iterdir()} == {"whole.onnx", "apart.onnx", "apart.onnx.data"}
    assert (tmp_path / "apart.onnx.data").stat().st_size == model.weight.nbytes
    for source in tmp_path / "whole.onnx", tmp_path / "apart.onnx", file.getvalue():
        assert_same(session(source), model, x)


def test_parameters_as_inputs(capsys):
    model, x = nn.Linear(3, 2), randn(4, 5, 3)
    program = export(model, x, export_params=False, verbose=True)
    assert "MatMul" in capsys.readouterr().out
    assert not program.model_proto.graph.initializer
    gradpy.testing.assert_close(program(x, 2 * model.weight, 2 * model.bias)[0], 2 * model(x))
    assert list(ports(export(model, x, keep_initializers_as_inputs=True).model_proto.graph.input)) == [
        "input",
        "weight",
        "bias",
    ]
    assert "Transpose" in check(model, lambda: (x,), (), do_constant_folding=False)
    assert "Transpose" not in check(model, lambda: (x,), ())


def test_modes_and_state(device):
    model, x = nn.Sequential(nn.BatchNorm1d(3), nn.Dropout(0.5)), randn(400, 3)
    before = {name: each.clone() for name, each in model.state_dict().items()}
    evaluating = export(model, x)
    with pytest.warns(OnnxExporterWarning, match="changes 0.num_batches_tracked, 0.running_mean"):
        (dropped,) = export(model, x, training=TrainingMode.PRESERVE, dynamic_axes={"input": [0]})(x)
    assert all(each.training for each in model.modules())
    gradpy.testing.assert_close(dict(model.state_dict()), before)
    assert_same(running(evaluating), model.eval(), x)
    kept = dropped != 0
    assert 0.4 < kept.float().mean() < 0.6
    gradpy.testing.assert_close(dropped, 2 * model[0].train()(x).cpu() * kept, check_device=False)


def test_attributes_are_put_back():
    class Remembering(nn.Module):
        def forward(self, x):
            self.seen.append(is_in_onnx_export())
            self.total = self.total + x.sum()
            return x * self.seen[-1] + self.total

    model = Remembering()
    model.seen, model.total = [], (total := gradpy.ones(()))
    with pytest.warns(OnnxExporterWarning, match="changes total"):
        program = export(model, randn(2), dynamic_axes={"x": [0]})
    assert (model.seen, model.total is total, is_in_onnx_export()) == ([], True, False)
    assert program(gradpy.ones(3))[0].tolist() == [5, 5, 5]


@pytest.mark.parametrize("dynamo", [True, False])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (
            lambda x: gradpy.linalg.cholesky_ex(x @ x.T + 9 * gradpy.eye(3))[0],
            r"cholesky.* at .*test_onnx_arguments.py:\d+ has no translation",
        ),
        (lambda x: gradpy.fft.rfft(x).abs(), "rfft"),
        (lambda x: gradpy.linalg.svdvals(x), "svdvals.* has no translation"),
        (lambda x: x.lgamma(), "lgamma.* has no translation"),
        (lambda x: x.view(gradpy.int32), "memory of .*float32 as .*int32"),
        (lambda x: x.cumprod(0), "cumprod.* needs an opset_version of at least 26"),
        (lambda x: gradpy.vmap(gradpy.sin)(x), "vmap"),
        (lambda x: gradpy.func.jvp(gradpy.sin, (x,), (x,))[1], "forward mode"),
        (lambda x: x[x > 0], "__getitem__ .* reads values"),
        (lambda x: x.nonzero(), "nonzero .* reads values"),
        (lambda x: x.unique(), "unique .* reads values"),
        (lambda x: gradpy.arange((x > 0).sum()), "arange .* reads values"),
        (
            lambda x: nn.utils.rnn.pack_padded_sequence(x, (x[0] < 99).long()).data,
            "pack_padded_sequence .* reads values",
        ),
        (nn.LazyLinear(2), "weight is not initialised"),
        (lambda x: (x, "text"), "returns a str"),
    ],
)
def test_what_has_no_translation(model, message, dynamo, tmp_path):
    with pytest.raises(OnnxExporterError, match=message):
        export(model, randn(3, 3), tmp_path / "model.onnx", dynamo=dynamo)
    assert not list(tmp_path.iterdir())
    assert not is_in_onnx_export()


@pytest.mark.parametrize(
    "model", [lambda x: x + 1 if x.sum() > 0 else x, lambda x: x + x.max().item(), lambda x: x + x[0].numpy().max()]
)
def test_reading_values(model, device):
    x = gradpy.ones(2, 3)
    with pytest.raises(OnnxExporterError, match="reads values that depend on the inputs"):
        export(model, x)
    with pytest.warns(OnnxExporterWarning, match="has the example's") as caught:
        program = export(model, x, dynamo=False, dynamic_axes={"x": [0]})
    assert [each.filename for each in caught] == [__file__]
    np.testing.assert_array_equal(program(-gradpy.ones(4, 3))[0].numpy(), np.zeros((4, 3)))


def test_reading_constants_and_printing(capsys):
    scale = gradpy.tensor(3.0)

    def model(x):
        print(x + 1)
        return x * scale.item() + int(gradpy.arange(len(x)).sum() * 0 + len(x))

    check(model, lambda n: (randn(n),), [2], [5], dynamic=[{0: "n"}])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda x: x.view(12), "accepts only 4. With 5: RuntimeError"),
        (lambda x: sum(row for row in x), "takes another path"),
        (lambda x: x.sin() if len(x) % 2 else x.cos(), "with n=5, the model takes another path, from sin"),
        (lambda x: x + gradpy.tensor(np.arange(len(x)))[:, None], "computed outside the graph"),
        (lambda x: nn.functional.max_pool1d(x.T, 4), ""),  # its short cut for a single window must not be kept
        (lambda x: x * (pow(7, len(x), 101) / 3), "by no known formula"),
    ],
)
def test_sizes_that_cannot_be_dynamic(model, message):
    with pytest.raises(OnnxExporterError, match=f"n cannot be dynamic.*{message}"):
        export(model, randn(4, 3), dynamic_axes={"x": {0: "n"}})
    program = export(model, randn(4, 3), dynamic_shapes=[{0: Dim.AUTO}])
    assert ports(program.model_proto.graph.input) == {"x": [4, 3]}


def test_branches_on_divisibility_and_on_equal_axes():
    with pytest.raises(OnnxExporterError, match="with n=960, the model takes another path"):
        export(lambda x: x.sin() if len(x) % 4 else x.cos(), randn(5), dynamic_shapes=[{0: "n"}])
    with pytest.warns(OnnxExporterWarning, match="with h=33, w=33, the model takes another path"):
        export(lambda x: x.sin() if len(x) == len(x.T) else x.cos(), randn(30, 33), dynamic_shapes=[{0: "h", 1: "w"}])


def test_erfc_keeps_its_tail():
    x = gradpy.tensor([-3, 0, 1.9, 2, 2.5, 5, 9])
    assert gradpy.allclose(export(gradpy.erfc, x)(x)[0], x.erfc(), rtol=1e-4, atol=0)


def test_another_path_beyond_some_size():
    def model(x):
        return x.sin() if len(x) > 100 else x.cos()

    with pytest.warns(OnnxExporterWarning, match="checked from 1 to 36"):
        export(model, randn(4), dynamic_shapes=[{0: "n"}])
    with pytest.raises(OnnxExporterError, match="another path"):
        export(model, randn(4), dynamic_shapes=[{0: Dim("n", max=128)}])
    check(model, lambda n: (randn(n),), [4], [100], dynamic=[{0: Dim("n", max=100)}])
    with pytest.raises(OnnxExporterError, match="another path"):
        export(lambda x: x.sin() if len(x) == 1 else x.cos(), randn(1), dynamic_shapes=[{0: "n"}])


@pytest.mark.parametrize("example", [1, 4])
def test_squeezing_the_batch_away(example):
    with pytest.warns(OnnxExporterWarning, match="with n=1, the model takes another path"):
        program = export(lambda x: x.sum(1, True).squeeze(), randn(example, 3), dynamic_shapes=[{0: "n"}])
    assert program(gradpy.ones(2, 3))[0].tolist() == [3, 3]


def test_derived_sizes():
    def model(x, y):
        return (x.sin() if len(x) % 4 else x.cos()).view(-1, 4).sum(1) + y[1:]

    n = Dim("n")
    check(model, lambda n: (randn(4 * n), randn(n + 1)), [2], [1], [7], dynamic=[{0: 4 * n}, {0: n + 1}])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"opset_version": 9}, ValueError, "opset_version must be from 11"),
        ({"input_names": ["a", "b"]}, RuntimeError, "input_names has 2 names"),
        ({"input_names": ["a"], "output_names": ["a"]}, ValueError, "a name of its own"),
        ({"dynamic_axes": {"input": [2]}}, ValueError, "has no axis 2"),
        ({"dynamic_axes": {"inptu": [0]}}, OnnxExporterWarning, "'inptu' in dynamic_axes is none of"),
        ({"dynamic_shapes": {"x": {0: "n"}}}, ValueError, "must have an entry"),
        ({"dynamic_shapes": [{0: "n", 1: "n"}]}, ValueError, "n cannot be 3"),
        ({"dynamic_shapes": [{0: Dim("n", min=4)}]}, ValueError, "beyond its min or max"),
        ({"custom_translation_table": {len: len}}, NotImplementedError, "custom_translation_table"),
        ({"training": True}, TypeError, "TrainingMode"),
        ({"opset": 17}, TypeError, "unexpected keyword argument 'opset'"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        export(nn.Linear(3, 2), randn(2, 3), **options)


def test_as_torch(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import sys, torch\n"
        "assert not {'onnx', 'gradpy.onnx.tracer'} & sys.modules.keys()\n"
        "model = lambda x: x + torch.onnx.is_in_onnx_export() + torch.compiler.is_compiling()\n"
        "program = torch.onnx.export(model, (torch.ones(2),), dynamic_shapes={'x': {0: torch.export.Dim('n')}})\n"
        "print(program(torch.ones(3))[0].tolist())\n"
    )
    printed = subprocess.check_output([sys.executable, "-m", "gradpy", "run", script], text=True)
    assert printed.strip() == "[3.0, 3.0, 3.0]"

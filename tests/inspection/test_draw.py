"""Pictures of the gradient graph, read back through dot."""

import subprocess
import sys
from xml.etree import ElementTree

import graphviz
import pytest

import gradpy
from gradpy import nn

SVG = "{http://www.w3.org/2000/svg}"


def shown(graph, kind="node"):
    """The text of each node or edge, as dot draws it."""
    groups = ElementTree.fromstring(graph.pipe(format="svg")).iter(f"{SVG}g")
    return sorted("\n".join(x.text for x in each.iter(f"{SVG}text")) for each in groups if each.get("class") == kind)


def leaf(*shape, **options):
    return gradpy.ones(shape, requires_grad=True, **options)


def test_ops_leaves_and_shapes(gpu):
    x = leaf(2, 3)
    loss = (x * x).sum(1)
    launches = gpu.stream.launches
    graph = gradpy.draw(loss)
    assert isinstance(graph, graphviz.Digraph) and gpu.stream.launches == launches
    assert shown(graph) == ["leaf\n[2, 3]", "mul\n[2, 3]", "sum\n[2]"]
    assert len(shown(graph, "edge")) == 3
    loss.sum().backward()
    assert gradpy.draw(loss).source == graph.source


def test_several_tensors_and_results():
    x = leaf(5, dtype=gradpy.float64, device="cpu")
    a, b = x.split([2, 3])
    graph = gradpy.draw((a.exp(), b.unbind()[0], x), params={"x": x, "frozen": gradpy.ones(1)})
    assert shown(graph) == [
        "exp\n[2] float64", "split\n[2] float64, [3] float64", "unbind\n3 x [] float64", "x\n[5] float64",
    ]  # fmt: skip
    assert shown(graph, "edge") == ["", "0", "1"]


def test_a_module_names_its_parameters():
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    model[1].weight = model[0].weight
    loss = model(gradpy.ones(1, 2))
    assert {"0.weight\n1.weight\n[2, 2]", "1.bias\n[2]"} <= set(shown(gradpy.draw(loss, params=model)))
    assert "0.bias\n[2]" in shown(gradpy.draw(loss, params=model.named_parameters()))


NAMES = ['a"b', "a\\", '\\"', r"\N \G \l \n", "<b>x</b>", "<", "{a|b}", "a:b:n", "a\nb", "&amp; & &#65;", "é层", "node"]


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    function = type(name, (gradpy.autograd.Function,), {"forward": staticmethod(lambda ctx, x: x + 1)})
    x = leaf(1)
    assert shown(gradpy.draw(function.apply(x), params={name: x})) == [f"{name}\n[1]"] * 2


def test_control_characters_are_spelled_out():
    x = leaf(1)
    assert shown(gradpy.draw(x, params={"a\0\x1b\r\ud800": x})) == [r"a\x00\x1b\r\ud800" + "\n[1]"]


def test_deep_graphs():
    x = leaf(1, device="meta")
    for _ in range(3000):
        x = x + x
    assert gradpy.draw(x).source.count("->") == 6000


@pytest.mark.parametrize(("name", "start"), [("a.b.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.dot", b"digraph")])
def test_writes_one_file(tmp_path, name, start):
    gradpy.draw(leaf(1).exp(), tmp_path / name)
    assert [each.name for each in tmp_path.iterdir()] == [name]
    assert (tmp_path / name).read_bytes().startswith(start)


def test_bad_arguments(tmp_path):
    with pytest.raises(RuntimeError, match="tensor 1 does not require grad"):
        gradpy.draw([leaf(1), gradpy.ones(1)])
    with pytest.raises(TypeError, match="got float"):
        gradpy.draw(1.0)
    with pytest.raises(ValueError, match="no tensors"):
        gradpy.draw([])
    with pytest.raises(TypeError, match="params"):
        gradpy.draw(leaf(1), params=[leaf(2)])
    with pytest.raises(ValueError, match="must end in a graphviz format"):
        gradpy.draw(leaf(1), tmp_path / "graph")


def test_without_dot(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RuntimeError, match="apt install graphviz"):
        gradpy.draw(leaf(1), tmp_path / "graph.svg")
    gradpy.draw(leaf(1), tmp_path / "graph.dot")
    assert [each.name for each in tmp_path.iterdir()] == ["graph.dot"]


def test_without_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "graphviz", None)
    with pytest.raises(ImportError, match="pip install graphviz"):
        gradpy.draw(leaf(1))


def test_importing_gradpy_loads_neither_graphviz_nor_wgpu():
    code = "import sys, gradpy; assert not {'graphviz', 'wgpu'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)

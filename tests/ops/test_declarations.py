"""The rules that keep the core in shape."""

import re
import runpy
from pathlib import Path

import gradpy

PACKAGE = Path(gradpy.__file__).parent


def test_the_stub_has_every_declared_op():
    script = runpy.run_path(str(PACKAGE.parent / "scripts/write_stub.py"))
    assert script["STUB"].read_text() == script["stub"](), "run: make names"


def test_only_primitives_launch_kernels_or_record_nodes():
    launch = (
        r"\.fused\.|backend(_of\(\w+\))?\.(empty|pointwise|reduce|scan|argsort|matmul|conv|gather|scatter|random)\("
    )
    pattern = re.compile(rf"{launch}|import .*\b(bind_?|OpNode|JointNode)\b|primitives\.record import")
    above = [path for path in PACKAGE.rglob("*.py") if not {"backends", "primitives", "compiler"} & {*path.parts}]
    above.remove(PACKAGE / "onnx/tracer.py")  # `bind` hands it each primitive, and it hands them back
    assert len(above) > 200
    assert [path for path in above if pattern.search(path.read_text().replace("optim.fused", ""))] == []

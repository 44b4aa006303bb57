"""Under `gradpy run` things print as PyTorch's do, and files do not depend on that."""

NAMES = """
    import {} as t
    x = t.ones(2, 3, dtype=t.int32)
    print(x.device, repr(x.device), x.device.type, t.device("gpu"), t.device(1), t.device("mps"))
    print(x.dtype, x.shape, repr(x.layout), x.layout, t.channels_last, x[0])
"""


def test_names_under_run(printed):
    assert printed(NAMES.format("torch")).splitlines() == [
        "cuda:0 device(type='cuda', index=0) cuda cuda cuda:1 mps",
        "torch.int32 torch.Size([2, 3]) torch.strided torch.strided torch.channels_last "
        "tensor([1, 1, 1], dtype=torch.int32)",
    ]


def test_names_with_a_plain_import(printed):
    assert printed(NAMES.format("gradpy"), command="python").splitlines() == [
        "gpu:0 device(type='gpu', index=0) gpu gpu gpu:1 gpu",
        "gradpy.int32 gradpy.Size([2, 3]) gradpy.strided layout.strided memory_format.channels_last "
        "tensor([1, 1, 1], dtype=gradpy.int32)",
    ]


def test_device_types(printed):
    code = """
        import copy, pickle, pytest, torch
        for clone in (lambda x: x, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))):
            gpu, mps = clone(torch.ones(1).device), clone(torch.device("mps"))
            for kind in gpu.type, clone(gpu.type):
                assert {"cuda": 1}[kind] and kind == "gpu" and kind != "mps" and f"{kind:>5}" == " cuda"
            for kind in mps.type, clone(mps.type):
                assert {"mps": 1}[kind] and kind == "gpu" and kind != "cuda" and kind != gpu.type
            assert mps != torch.device("cuda") and {gpu: 1}[mps] and {gpu: 1}[torch.device("cuda:0")]
            assert torch.ones(1, device=mps).device == torch.ones(1, device="cpu").to("mps:0").device == gpu
        with pytest.raises(RuntimeError, match="torch.float32 and torch.int64"):
            torch.ones(1, 1) @ torch.ones(1, 1).long()
    """
    printed(code)


FILES = """
    import pickle, sys, {} as t
    ours, theirs = sys.argv[1:]
    state = [t.ones(1), t.device("cuda:1"), t.device("gpu"), t.int32, t.Size([2])]
    t.save(state, ours)
    with open(ours + ".pkl", "wb") as file:
        pickle.dump(state, file)
    with open(theirs + ".pkl", "rb") as file:
        assert repr(pickle.load(file)) == repr(t.load(theirs)) == repr(state)
    for key in "cuda", "cuda:0", "gpu", "gpu:0", "mps", t.device("cuda"), t.device("mps"):
        assert t.load(theirs, {{key: "cpu"}})[0].is_cpu
    assert t.load(theirs, {{"cuda:1": "cpu"}})[0].is_cuda
    t.load(theirs, lambda tensor, name: print(name))
"""


def test_files_open_under_either_spelling(printed, tmp_path):
    assert printed(FILES.format("gradpy"), "plain", "plain", command="python") == "gpu"
    assert printed(FILES.format("torch"), "run", "plain") == "cuda:0"
    assert printed(FILES.format("gradpy"), "plain", "run", command="python") == "cuda:0"  # PyTorch's format
    assert b"cuda" not in (tmp_path / "plain").read_bytes() + (tmp_path / "run.pkl").read_bytes()

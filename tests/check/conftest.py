import pytest


@pytest.fixture(autouse=True)
def shared_bytecode(monkeypatch, tmp_path_factory):
    """These tests start many processes, and each would take seconds to compile gradpy where bytecode is not kept."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path_factory.getbasetemp() / "bytecode"))

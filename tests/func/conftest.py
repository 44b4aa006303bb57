import pytest
from twins import agree, both_raise, launches  # noqa: F401


@pytest.fixture(autouse=True)
def cpu_unless_chosen(request):
    """Transforms are the same code on every device, and each shader takes time to compile."""
    if not {"device", "launches"} & set(request.fixturenames):
        request.getfixturevalue("on_cpu")

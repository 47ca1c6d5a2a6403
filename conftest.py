import pytest


@pytest.fixture(autouse=True)
def examples_run_alone(request):
    """A docstring's example sees none of its module's names, as when a reader pastes it."""
    if isinstance(request.node, pytest.DoctestItem):
        request.node.dtest.globs.clear()
        request.node.dtest.globs["__name__"] = "__main__"

import pytest


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Keep every test off the network, and away from the book's stored results."""
    monkeypatch.setenv("SOESN_OFFLINE", "1")
    monkeypatch.setenv("SOESN_STORED", str(tmp_path / "stored"))
    monkeypatch.setenv("SOESN_RESULTS", str(tmp_path / "written"))
    for name in ["SOESN_REPLAY", "SOESN_REPLAY_SECONDS", "SOESN_PRUNE", "SOESN_READ_ONLY"]:
        monkeypatch.delenv(name, raising=False)

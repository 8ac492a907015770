import pytest


@pytest.fixture(autouse=True)
def _own_compiler_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    # Or a machine that has sccache would start its server.
    monkeypatch.setenv("RUSTC_WRAPPER", "")
    for name in ("CC", "CXX", "CFLAGS", "CCACHE_DISABLE"):
        monkeypatch.delenv(name, raising=False)

from tests.support.worker import collected, function, started


def test_a_dependency_is_compiled_once_and_not_in_the_user_s_environment(tmp_path, monkeypatch):
    """Such as one that uv has installed."""
    (packages := tmp_path / "packages").mkdir()
    (packages / "dep.py").write_text("")
    monkeypatch.setenv("PYTHONPATH", str(packages))
    test = f"""
        import importlib, sys
        def hook(event, arguments):
            if event == "compile" and str(arguments[1]).endswith("dep.py"):
                print(file=open({str(tmp_path / "compiled")!r}, "a"), flush=True)
        sys.addaudithook(hook)
        import dep
        importlib.reload(dep)
        def test_a(): pass
        """
    (side := tmp_path / "workspace/side").mkdir(parents=True)
    with started(side, {"test_a.py": test}, arguments=[]) as ask:
        assert collected(ask)
    assert (tmp_path / "compiled").read_text() == "\n"
    assert list(packages.iterdir()) == [packages / "dep.py"]


def test_an_asv_suite_leaves_none_there_either(tmp_path, monkeypatch):
    (packages := tmp_path / "packages").mkdir()
    (packages / "dep.py").write_text("N = 7")
    monkeypatch.setenv("PYTHONPATH", str(packages))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (side := tmp_path / "workspace/side").mkdir(parents=True)
    with started(side, {"bench.py": "import dep\ndef track_n(): return dep.N"}) as ask:
        assert ask(action="call", **function("track_n")).report["value"] == 7
    assert list(packages.iterdir()) == [packages / "dep.py"]

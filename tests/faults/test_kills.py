"""Signals during checkout and writing. Only perfwatch gets them, not its process group."""

import signal

import pytest

SIGNALS = pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGTERM, 130), (signal.SIGKILL, -9)], ids=["term", "kill"]
)


@SIGNALS
@pytest.mark.slow
def test_a_signal_during_checkout_ends_git_and_a_stubborn_filter(scene, number, status):
    held = scene.folder / "held"
    scene.commit(checkout=f"[ -e {held} ] || {{ trap '' TERM; touch {held}; sleep 600; }}")
    process = scene.start()
    scene.wait_for(held.exists)
    assert len(scene.processes()) > 3
    process.send_signal(number)
    assert scene.finish(process)[0] == status
    assert not scene.result.exists()
    scene.next_run_works()


@SIGNALS
@pytest.mark.slow
def test_a_signal_during_writing_leaves_the_old_result_whole(scene, number, status):
    scene.commit()
    scene.result.write_text("old")
    when_drafted = f"""
import signal, sys
def hook(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("result.json"):
        signal.raise_signal({number:d})
sys.addaudithook(hook)
"""
    assert scene.finish(scene.start(prelude=when_drafted))[0] == status
    assert scene.result.read_text() == "old"
    assert number == signal.SIGKILL or not list(scene.folder.glob(".*"))
    scene.next_run_works()


def test_a_signal_that_python_swallows_in_a_finaliser_is_still_no_pass(scene):
    scene.commit()
    in_finaliser = """
import signal, sys
class Doomed:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
doomed = [Doomed()]
sys.addaudithook(lambda event, arguments: event == "tempfile.mkdtemp" and doomed.clear())
"""
    assert scene.finish(scene.start("check", "HEAD", "HEAD", prelude=in_finaliser))[0] == 130

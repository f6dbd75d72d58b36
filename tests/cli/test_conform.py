import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from purecart.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the programs need sh, and ended ones /proc")

TAKES = "--tasks classification --kinds number --no-gaps --no-weights --no-extreme --vary max_depth,min_leaf"


@pytest.fixture
def conform(capsys):
    def run(*program, options="--examples 3"):
        code = main(["conform", "--json", *TAKES.split(), *options.split(), "--", *map(str, program)])
        return code, json.loads(capsys.readouterr().out)

    return run


def compiled(folder, *flags):
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    subprocess.run(["cc", *flags, "-o", folder / "cart", Path(__file__).with_name("cart.c")], check=True)
    return folder / "cart"


def test_a_learner_in_c_passes(conform, tmp_path):
    code, report = conform(compiled(tmp_path), options="--examples 27")
    assert (code, report["failures"]) == (0, [])
    assert report["passes"]["grows_a_right_tree"] == 27


def test_its_8_bit_counts_are_caught_and_the_case_can_be_replayed(conform, tmp_path):
    program = compiled(tmp_path, "-DCOUNT=uint8_t")
    code, report = conform(program, options="--examples 18 --law grows_a_right_tree")
    case = report["failures"][0]["case"]
    assert code == 1
    assert 256 <= len(case["target"]) < 1500
    assert json.loads(subprocess.run(program, input=json.dumps(case).encode(), capture_output=True).stdout)


@pytest.mark.parametrize(
    ("script", "kind", "words"),
    [
        (
            "echo out of memory >&2; exit 3",
            "crash",
            "it exits with 3. Its standard error ends:\n  out of memory",
        ),
        ("kill -SEGV $$", "crash", "Segmentation fault"),
        ("true", "nonsense", "it writes nothing"),
        ("echo Loading", "nonsense", "is not JSON"),
        ("echo '{\"split\": 1}'", "nonsense", "unknown key 'split'"),
        ("echo 7", "nonsense", "must be a dict"),
        ("exec yes", "timeout", "it writes over 64 MB"),
    ],
)
def test_a_broken_program_gets_one_report_on_one_row(conform, script, kind, words):
    code, report = conform("sh", "-c", script)
    (failure,) = report["failures"]
    assert (code, failure["kind"]) == (1, kind)
    assert words in failure["problem"]
    assert len(failure["case"]["target"]) == 1 or kind == "timeout"


def test_a_program_that_declines_everything_does_not_pass(conform):
    code, report = conform("echo", "null")
    assert (code, report["failures"], max(report["passes"].values())) == (1, [], 0)


def until(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def have_ended(listed):
    def has_ended(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
        except OSError:
            return True

    pids = listed.read_text().split()
    return pids and until(lambda: all(map(has_ended, pids)))


@pytest.mark.parametrize(("ending", "kinds"), [("wait", ["timeout"]), ("echo null", [])])
def test_no_child_outlives_a_run(conform, tmp_path, ending, kinds):
    script = f"sleep 100 & echo $$ $! >> {tmp_path}/pids; {ending}"
    _, report = conform("sh", "-c", script, options=f"--examples 1 --timeout {0.2 if kinds else 20}")
    assert [failure["kind"] for failure in report["failures"]] == kinds
    assert have_ended(tmp_path / "pids")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_no_child_outlives_an_interruption(tmp_path, number):
    script = f"sleep 100 & echo $$ $! > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pids; wait"
    command = [sys.executable, "-m", "purecart", "conform", "--examples", "1", "--", "sh", "-c", script]
    with subprocess.Popen(command) as process:
        assert until((tmp_path / "pids").exists)
        process.send_signal(number)
    assert process.returncode == 128 + number
    assert have_ended(tmp_path / "pids")


def test_the_text_shows_the_case_and_an_absent_program_is_bad_input(capsys):
    assert main(["conform", "--examples", "1", "--", "false"]) == 1
    assert 'fails: it exits with 1\n    {"format": 1, ' in capsys.readouterr().out
    assert main(["conform", "--", "no-such-learner"]) == 2
    assert "'no-such-learner' is no executable" in capsys.readouterr().err

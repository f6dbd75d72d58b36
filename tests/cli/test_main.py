import subprocess
import sys

import pytest

from purecart.cli import COMMANDS, main


def test_no_arguments_grow_the_iris_tree():
    said = subprocess.run([sys.executable, "-m", "purecart"], capture_output=True, text=True, check=True)
    assert "petal_" in said.stdout
    assert "Accuracy on 45 held-out rows: 0.9" in said.stdout


@pytest.mark.parametrize(("words", "code"), [(["prune"], 2), *(([name, "--help"], 0) for name in COMMANDS)])
def test_usage(words, code, capsys):
    with pytest.raises(SystemExit) as stop:
        main(words)
    assert stop.value.code == code
    assert "usage: purecart" in "".join(capsys.readouterr())

import pytest

from bundler.pi.execution.shell import detect_bash_state
from bundler.pi.layout import Layout
from tests.support.installs import join_search_path, write_executable

STUB, GIT, PORTABLE = "Windows/System32/bash.exe", "Programs/Git/bin/bash.exe", "Tools/Git/bin/bash.exe"


@pytest.mark.parametrize(
    ("files", "version", "shell_path", "state"),
    [
        ([], (1, 12), None, "none"),
        ([STUB], (1, 12), None, "wsl-stub"),
        ([STUB, GIT], (0, 82), None, "found"),
        ([STUB, PORTABLE, "Tools/Git/cmd/git.exe"], (1, 12), None, "found"),
        ([STUB, PORTABLE, "Tools/Git/cmd/git.exe"], (0, 82), None, "wsl-stub"),
        ([GIT], (1, 12), PORTABLE, "shell-path-missing"),
        ([STUB, PORTABLE], (1, 12), PORTABLE, "found"),
    ],
)
def test_detects_bash_state_on_windows(tmp_path, files, version, shell_path, state):
    for file in files:
        write_executable(tmp_path / file)
    directories = join_search_path(tmp_path / "Windows/System32", tmp_path / "Tools/Git/cmd")
    environ = {"PATH": directories, "PATHEXT": ".COM;.EXE", "PROGRAMFILES": str(tmp_path / "Programs")}
    layout = Layout(environ, tmp_path, tmp_path, tmp_path, version=version)
    assert detect_bash_state(layout, shell_path, windows=True) == state

import os

import pytest

from bundler.errors import BundleError
from bundler.pi.execution.runtime import find_runtime
from bundler.pi.layout import locate_pi
from tests.support.environment import write_file
from tests.support.installs import (
    PACKAGE,
    create_symlink,
    install_fake_node,
    install_npm_global,
    join_search_path,
    posix_only,
    write_executable,
    write_pi_package,
)

pytestmark = posix_only
CLI = f"node_modules/{PACKAGE}/dist/cli.js"
BACKSLASHED_CLI = CLI.replace("/", "\\")


@pytest.fixture
def locate_on_path(tmp_path):
    def locate_layout(*directories, pi=None, **variables):
        environ = {
            "HOME": str(tmp_path / "home"),
            "USERPROFILE": str(tmp_path / "home"),
            "PATH": join_search_path(*directories),
            **variables,
        }
        return locate_pi(environ, cwd=tmp_path, pi=pi)

    return locate_layout


def test_locates_real_pi_by_command_script_or_directory(live_pi, locate_on_path):
    for named in (live_pi.executable, live_pi.executable.resolve(), live_pi.package_dir):
        assert locate_on_path(pi=named).package_dir == live_pi.package_dir
    assert locate_on_path(live_pi.executable.parent).version == tuple(map(int, live_pi.version.split(".")))


def test_uses_only_given_environment(locate_on_path, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(install_npm_global(tmp_path / "npm")))
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(tmp_path / "elsewhere"))
    layout = locate_on_path()
    assert (layout.package_dir, layout.agent_dir) == (None, tmp_path / "home/.pi/agent")


def test_expands_tilde_in_agent_directory(locate_on_path, tmp_path):
    assert locate_on_path(PI_CODING_AGENT_DIR="~/cfg").agent_dir == tmp_path / "home/cfg"


@pytest.mark.parametrize("option", ["cwd", "agent_dir", "pi"])
def test_rejects_invalid_path_with_cause(tmp_path, option):
    flag = "--" + option.replace("_", "-")
    with pytest.raises(BundleError, match=f"{flag} .*no such file"):
        locate_pi({}, **{option: tmp_path / "absent"})
    with pytest.raises(BundleError, match=f"{flag} .*not (a directory|Pi)"):
        locate_pi({}, **{option: write_executable(tmp_path / "other")})


def test_skips_unrelated_programs_named_pi(locate_on_path, tmp_path):
    digits = write_executable(tmp_path / "maths/pi", "#!/bin/sh\necho 3.14\n").parent
    looping = write_executable(tmp_path / "loop/pi", f"#!/bin/sh\nexec {tmp_path}/loop/pi\n").parent
    (tmp_path / "fifo").mkdir()
    os.mkfifo(tmp_path / "fifo/pi", 0o755)
    create_symlink(tmp_path / "cycle/pi", tmp_path / "cycle/pi")
    old = install_npm_global(tmp_path / "npm", "0.70.0", "@mariozechner/pi-coding-agent")
    assert locate_on_path(digits, looping, tmp_path / "fifo", tmp_path / "cycle", old).version == (0, 70, 0)


def test_locates_fork_without_pi_on_path(locate_on_path, tmp_path):
    directory = install_npm_global(tmp_path / "npm", "0.0.3", "@acme/tau", app="tau")
    layout = locate_on_path(directory, PI_CODING_AGENT_DIR="/ignored")
    assert (layout.agent_dir, layout.config_dir, layout.env_prefix) == (tmp_path / "home/.tau/agent", ".tau", "TAU")
    assert layout.is_at_least(1, 0), "a fork's own number says nothing of Pi's behaviour"
    assert locate_on_path(directory, TAU_CODING_AGENT_DIR=str(tmp_path / "t")).agent_dir == tmp_path / "t"


def test_package_dir_variable_selects_app_name(locate_on_path, tmp_path):
    write_pi_package(tmp_path / "brand", "2.0.0", "tau", app="tau")
    layout = locate_on_path(install_npm_global(tmp_path / "npm"), PI_PACKAGE_DIR=str(tmp_path / "brand"))
    assert (layout.app_name, layout.version) == ("tau", (1, 12, 0))


def test_locates_pi_in_sdk_host_dependencies(locate_on_path, tmp_path):
    write_pi_package(tmp_path / "node_modules" / PACKAGE, "1.2.3")
    assert locate_on_path().version == (1, 2, 3)


def test_release_binary_runtime_is_bun(locate_on_path, tmp_path):
    write_file(tmp_path / "pi/package.json", {"name": PACKAGE, "version": "1.4.0"})
    layout = locate_on_path(
        create_symlink(tmp_path / "bin/pi", write_executable(tmp_path / "pi/pi", "\x7fELF\x02\x01")).parent
    )
    assert (layout.version, find_runtime(layout).name) == ((1, 4, 0), "bun")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pi.cmd", f'@ECHO off\r\nSET dp0=%~dp0\r\n"%_prog%"  "%dp0%\\{BACKSLASHED_CLI}" %*\r\n'),
        ("pi.ps1", f'$basedir=Split-Path $Definition -Parent\n& "node$exe"  "$basedir/{CLI}" $args\n'),
        ("pi", f'#!/bin/sh\nbasedir=$(dirname "$(echo "$0")")\nexec node  "$basedir/{CLI}" "$@"\n'),
    ],
)
def test_resolves_windows_shims(locate_on_path, tmp_path, name, text):
    directory = tmp_path / "Users/李 雷/AppData/Roaming/npm"
    write_pi_package(directory / "node_modules" / PACKAGE, "1.5.0")
    write_executable(directory / name, text)
    assert locate_on_path(directory, PATHEXT=".EXE;.CMD;.PS1").version == (1, 5, 0)


def install_with_pnpm(root, node_directory):
    write_pi_package(root / "pnpm/global/5/node_modules" / PACKAGE)
    create_symlink(root / "pnpm/node", node_directory / "node")
    return write_executable(root / "pnpm/pi", f'#!/bin/sh\nexec "$basedir/node"  "$basedir/global/5/{CLI}" "$@"\n')


def install_with_nix(root, node_directory):
    entry = write_pi_package(root / "store/pi/lib/node_modules" / PACKAGE)
    inner = write_executable(
        root / "store/pi/bin/.pi-wrapped", f'#! /bin/bash -e\nexec "{node_directory}/node" {entry} "$@"\n'
    )
    return write_executable(root / "store/pi/bin/pi", f"\x7fELF\x02\x01\0\0PATH\0{inner}\0")


def install_with_custom_wrapper(root, node_directory):
    install_npm_global(root / "home/npm")
    script = f'#!/bin/sh\nexport PATH="{node_directory}:$PATH"\nP="$HOME/npm"\nexec "${{P}}/bin/pi" "$@"\n'
    return write_executable(root / "bin/pi", script)


def install_with_volta(root, node_directory):
    tools = root / ".volta/tools"
    install_npm_global(tools / "image/packages" / PACKAGE)
    create_symlink(tools / "image/node/22.20.0", node_directory.parent)
    write_file(tools / "user/bins/pi.json", {"package": PACKAGE, "platform": {"node": "22.20.0"}})
    return create_symlink(root / ".volta/bin/pi", write_executable(root / ".volta/bin/volta-shim", "\x7fELF"))


def install_with_asdf(root, node_directory):
    install_npm_global(node_directory.parent)
    create_symlink(root / ".asdf/installs/nodejs/22.20.0", node_directory.parent)
    return write_executable(
        root / ".asdf/shims/pi", '#!/bin/bash\n# asdf-plugin: nodejs 22.20.0\nexec asdf exec "pi" "$@"\n'
    )


def install_with_pi_installer(root, node_directory):
    agent = root / "home/.pi/agent"
    write_pi_package(agent / "install/releases/1.10.0/node_modules" / PACKAGE, "1.10.0")
    write_pi_package(agent / "install/releases/1.12.0/node_modules" / PACKAGE)
    write_file(agent / "install/current-version", "1.12.0\n")
    create_symlink(root / "home/.local/share/pi-node/current", node_directory.parent)
    script = "#!/bin/sh\nown=${XDG_DATA_HOME:-$HOME/.local/share}/pi-node/current/bin\n  PATH=$own:$PATH\n"
    return create_symlink(root / "bin/pi", write_executable(agent / "bin/pi", script))


def install_with_pinned_shebang(root, node_directory):
    return create_symlink(
        root / "bin/pi", write_pi_package(root / "Cellar/pi/node_modules" / PACKAGE, shebang=node_directory / "node")
    )


@pytest.mark.parametrize(
    "install_pi",
    [
        install_with_pnpm,
        install_with_nix,
        install_with_custom_wrapper,
        install_with_volta,
        install_with_asdf,
        install_with_pi_installer,
        install_with_pinned_shebang,
    ],
)
def test_wrapper_node_takes_precedence_over_path(locate_on_path, tmp_path, install_pi):
    command = install_pi(tmp_path, install_fake_node(tmp_path / "own", "22.20.0"))
    layout = locate_on_path(install_fake_node(tmp_path / "system", "18.1.0"), command.parent)
    assert (layout.version, find_runtime(layout).version) == ((1, 12, 0), "22.20.0")

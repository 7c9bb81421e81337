"""Drive the CLI through a pseudo-terminal."""

import os
import select
import subprocess

from tests.support.cli import COMMAND, ROOT

TIMEOUT_SECONDS = 60


def run_in_terminal(arguments, answers, *, env, cwd):
    """Run pi-bundle and send each of `answers`, a (prompt, reply) pair, once its prompt is printed.

    Returns the exit code and the terminal output.
    """
    master_fd, slave_fd = os.openpty()
    env = {**env, "PYTHONPATH": str(ROOT)}
    streams = {"stdin": slave_fd, "stdout": slave_fd, "stderr": slave_fd}
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], env=env, cwd=cwd, start_new_session=True, **streams)
    os.close(slave_fd)
    screen, search_offset, pending_answers = b"", 0, list(answers)
    try:
        while select.select([master_fd], [], [], TIMEOUT_SECONDS)[0] and (chunk := _read_chunk(master_fd)):
            screen += chunk
            if pending_answers and pending_answers[0][0].encode() in screen[search_offset:]:
                os.write(master_fd, pending_answers.pop(0)[1].encode() + b"\n")
                search_offset = len(screen)
        return process.wait(TIMEOUT_SECONDS), screen.decode()
    finally:
        process.kill()
        os.close(master_fd)


def _read_chunk(terminal):
    try:
        return os.read(terminal, 65536)
    except OSError:  # Linux raises EIO once the slave side is closed
        return b""

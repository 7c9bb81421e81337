"""Converters from a program's output to the bytes that a log collector or an editor saves."""

import gzip
import json

_TIME = "2027-01-07T19:31:09.216123456Z"


def make_prefixer(prefix, header=""):
    return lambda text: (header + "".join(f"{prefix}{line}\n" for line in text.splitlines())).encode()


def make_json_wrapper(build_record):
    return lambda text: "".join(json.dumps(build_record(line)) + "\n" for line in text.splitlines()).encode()


def split_like_cri(text):
    return "".join(f"{_TIME} stdout P {line[:9]}\n{_TIME} stdout F {line[9:]}\n" for line in text.splitlines()).encode()


LOG_FORMATS = {
    "journalctl": make_prefixer("Jan 07 19:31:09 box pi[1234]: ", "-- Boot 0123456789abcdef --\n"),
    "journalctl-iso": make_prefixer("2027-01-07T19:31:09+0100 box node[7]: "),
    "journalctl-json": make_json_wrapper(lambda line: {"__REALTIME_TIMESTAMP": "1", "MESSAGE": line, "_PID": "7"}),
    "docker-timestamps": make_prefixer(f"{_TIME} "),
    "docker-json": make_json_wrapper(lambda line: {"log": line + "\n", "stream": "stdout", "time": _TIME}),
    "compose": make_prefixer(f"\x1b[36mpi-1  | \x1b[0m{_TIME} ", "Attaching to pi-1\n"),
    "kubectl": make_prefixer("[pod/pi-6d4cf/agent] "),
    "cri": split_like_cri,
    "pm2": make_prefixer("0|pi       | 2027-01-07 19:31:09 +00:00: "),
    "pm2-json": make_json_wrapper(lambda line: {"message": line, "timestamp": _TIME, "type": "out", "app_name": "pi"}),
    "github-actions": make_prefixer(f"build\tRun pi\t{_TIME} "),
    "gitlab": make_prefixer(f"{_TIME} 01E "),
    "jenkins": make_prefixer("[2027-01-07T19:31:09.216Z] "),
    "electron-log": make_prefixer("[2027-01-07 19:31:09.216] [error] [pi] "),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
}

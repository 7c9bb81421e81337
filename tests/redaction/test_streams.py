import codecs
import multiprocessing
import signal
import subprocess
import sys
from itertools import pairwise
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redaction import Redactor, recurrence, workers
from redaction.limits import MAX_SEGMENT_BYTES
from redaction.scanner import Scanner
from tests.redaction.synthetic import ALIAS, ValueGenerator
from tests.redaction.test_redactor import LINES, TOKEN, raise_error

KEY = "\n".join(ValueGenerator(1).make_pem())


@pytest.fixture(scope="module", autouse=True)
def without_recurrences():
    """A recurring value is also redacted earlier in its own chunk, which would make results depend on chunking."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recurrence, "MAX_RECURRING_VALUES", 0)
        yield


def split_chunks(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@given(st.lists(st.sampled_from([*LINES, *[KEY] * 30]), max_size=8), st.lists(st.integers(0, 900), max_size=30))
def test_output_is_independent_of_chunking(lines, cuts):
    data = "\n".join(lines).encode()
    chunks = [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert b"".join(Redactor().stream(chunks)) == Redactor().text(data.decode()).encode()


def test_output_is_identical_for_single_byte_chunks():
    data = "\n".join([*LINES[:120], KEY]).encode()
    assert b"".join(Redactor().stream(split_chunks(data, 1))) == Redactor().bytes(data)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_emits_line_before_reading_next_chunk(encoding):
    chunks = iter([f"{TOKEN}\n".encode(encoding), b"later\n"])
    assert next(Redactor().stream(chunks)) == "[secret-1]\n".encode(encoding)
    assert next(chunks) == b"later\n"


def test_nul_handling_is_independent_of_chunking():
    data = b"first\n\0\0\0\0ACME-1\n\0"
    results = {
        b"".join(Redactor(patterns={"row": "^[^f].*"}).stream(split_chunks(data, size))) for size in range(1, 20)
    }
    assert results == {b"first\n\0\0\0\0[row-1]\n\0"}


@pytest.mark.parametrize("size", [65_537, MAX_SEGMENT_BYTES])
def test_redacts_line_longer_than_segment(size):
    unit = "x " * 200 + f'password: "maple orbit velvet" {TOKEN} '
    redacted = b"".join(Redactor().stream(split_chunks(unit.encode() * 7000, size)))
    assert redacted == (b"x " * 200 + b'password: "[secret-1]" [secret-2] ') * 7000


@pytest.mark.parametrize("size", [997, 10**6])
@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("id,note,password\r\n", '{},"a ""b"", c",maple{}\r\n'),
        ("| id | password |\n|---|---|\n", "| {} | maple{} |\n"),
        ("COPY public.users (id, password) FROM stdin;\n", "{}\tmaple{}\n"),
        ("INSERT INTO users (id, password) VALUES\n", "({}, 'maple{}'),\n"),
        ("stringData:\n", "  entry{}: maple{}\n"),
    ],
)
def test_redacts_column_longer_than_context(heading, row, size):
    text = heading + "".join(row.format(index, index) for index in range(1600))
    output = b"".join(Redactor().stream(split_chunks(text.encode(), size))).decode()
    expected = [row.replace("maple{}", "[secret-{}]").format(index, index + 1) for index in range(1600)]
    assert output.splitlines() == (heading + "".join(expected)).splitlines()


def test_table_continues_after_malformed_rows_and_ends_at_next_paragraph():
    text = "id,password\n1,maple1\n\n2,maple2\n3,maple3\ntorn\n4,maple4\n\nDone.\n5,maple5\n"
    assert Redactor().text(text).endswith("torn\n4,[secret-4]\n\nDone.\n5,maple5\n")


@pytest.mark.parametrize("text", ["id,password\r1,<>\r", "id, password, note\n1, <>, x\n", "id;password;\n1;<>;\n"])
def test_redacts_column_in_each_csv_dialect(text):
    assert Redactor().text(text.replace("<>", "maple1")) == text.replace("<>", "[secret-1]")


@pytest.mark.parametrize("size", [50, 10**6])
@pytest.mark.parametrize(
    "line_format",
    [
        "./keys/id_rsa-{row}",
        "/srv/app/config/keys/server.pem:{index}:{row}",
        "{index:6}\t{row}",
        "Jan 07 19:31:09 localhost pi[1234]: {row}",
        "pi-1  | 2027-01-07T19:31:09.216123456Z {row}\r",
        '{{"log":"{row}\\n","stream":"stdout"}}',
        "pi-1  | {row}\ndb-1  | checkpoint complete",
    ],
)
def test_redacts_private_key_with_prefixed_rows(line_format, size):
    rows = KEY.split("\n")
    redacted_rows = [rows[0], *["[private-key-1]"] * (len(rows) - 2), rows[-1]]
    text, expected = (
        "".join(line_format.format(row=row, index=index) + "\n" for index, row in enumerate(lines))
        for lines in (rows, redacted_rows)
    )
    assert b"".join(Redactor().stream(split_chunks(text.encode(), size))).decode() == expected


@pytest.mark.parametrize("gap", ["\n", "\r\n  ", "\u00a0", "\t", "\n# ", "\\n"])
def test_redacts_hidden_phrase_with_any_whitespace(gap):
    chunks = split_chunks(f"in Project{gap}BLUEBIRD now\nproject\nplan\n".encode(), 1)
    assert b"".join(Redactor(hide=["Project Bluebird"]).stream(chunks)) == b"in [hidden-1] now\nproject\nplan\n"


def test_never_issues_alias_that_input_contains():
    chunks = [b"kim@shop.io [email-1]\n", b"[email-2] [email-1] lee@shop.io\n"]
    assert b"".join(Redactor().stream(chunks)) == b"[email-2] [email-1]\n[email-3] [email-1] [email-4]\n"


@pytest.mark.parametrize(
    ("encoding", "label", "value"),
    [
        ("gbk", "密码：", "hunter2xyzQ9"),
        ("cp932", "パスワード：", "hunter2xyzQ9"),
        ("cp1251", "пароль: ", "hunter2xyzQ9"),
        ("cp1252", "contraseña: ", "hunter2xyzQ9"),
        ("cp1252", "Échec de connexion pour ", "Crème Brûlée"),
    ],
)
def test_redacts_legacy_encoding_after_ascii_lines(encoding, label, value):
    chunks = [b"starting\n", f"{label}{value}\n".encode(encoding)]
    output = b"".join(Redactor(hide=["Crème Brûlée"]).stream(chunks)).decode(encoding)
    assert ALIAS.sub("<>", output) == f"starting\n{label}<>\n"


@pytest.mark.parametrize(
    ("actual", "named"),
    [("utf-16-le", "utf-16"), ("utf-16-be", "utf-16"), ("utf-8", "utf-8-sig"), ("utf-32-be", "UTF32")],
)
def test_preserves_byte_order_mark_with_named_encoding(actual, named):
    chunks = split_chunks(f"\ufeffa {TOKEN}\n".encode(actual), 3)
    assert b"".join(Redactor().stream(chunks, encoding=named)) == "\ufeffa [secret-1]\n".encode(actual)


def test_withholds_undecodable_bytes_and_the_value_they_label():
    redactor = Redactor()
    output = redactor.bytes(b"a \xff b\n" + "密码：hunter2 c\n".encode("gbk"), encoding="utf-8")
    assert output == b"a [undecodable-1] b\n[undecodable-2] c\n"
    assert redactor.counts == {"undecodable": 2}


def test_token_limit_is_independent_of_chunking():
    data = f"a {TOKEN}{'Q7' * 2_000_000} z\n".encode()
    assert len({b"".join(Redactor().stream(split_chunks(data, size))) for size in (65_537, 900_001, len(data))}) == 1


def test_redacts_whole_large_token():
    assert Redactor().bytes(f"a {TOKEN}{'Q7' * 750_000} z".encode()) == b"a [secret-1] z"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_preserves_encoding(encoding, mark):
    data = f"{mark}log 密码：{TOKEN}\r\nend".encode(encoding)
    assert b"".join(Redactor().stream(split_chunks(data, 3))) == f"{mark}log 密码：[secret-1]\r\nend".encode(encoding)


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF16_LE + f"a\x00 {TOKEN} x".encode(),
        b"utf-8 first\n" + f"password={TOKEN}\n".encode("utf-16"),
        b"\x00\x00\xff\xff" * 9 + TOKEN.encode(),
    ],
)
def test_mixed_encodings_leak_nothing(data):
    assert TOKEN[-12:].encode() not in Redactor().bytes(data).replace(b"\x00", b"")


@given(st.text(st.characters(codec="utf-8"), max_size=40).filter(lambda text: not Redactor().spans(text)))
def test_preserves_other_bytes(text):
    assert Redactor().bytes(text.encode(), encoding="utf-8") == text.encode()


@pytest.fixture
def eager_workers(monkeypatch):
    monkeypatch.setattr(workers, "FORK_THRESHOLD_BYTES", 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_workers_flush_output_on_pause(eager_workers, encoding):
    encoder = codecs.getincrementalencoder(encoding)()
    chunks = iter([*map(encoder.encode, ["first\n", "second\n", f"{TOKEN}\n"]), b"", encoder.encode("later\n")])
    redacted = b""
    for part in Redactor().stream(chunks, workers=2):
        if (redacted := redacted + part) == "first\nsecond\n[secret-1]\n".encode(encoding):
            break
    assert next(chunks, None) == encoder.encode("later\n")


def test_parallel_output_matches_serial_output(eager_workers):
    chunks = split_chunks("\n".join([*LINES, KEY] * 3).encode(), 2000)
    assert b"".join(Redactor().stream(chunks, workers=2)) == b"".join(Redactor().stream(chunks))


def test_returns_no_text_when_worker_fails(eager_workers, monkeypatch):
    stream = Redactor().stream([b"first\n", f"{TOKEN}\n".encode()], workers=2)
    assert next(stream) == b"first\n"
    monkeypatch.setattr(Scanner, "scan_text", raise_error)
    with pytest.raises(RuntimeError):
        next(stream)


def test_daemonic_process_scans_without_workers(eager_workers, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    assert b"".join(Redactor().stream([b"first\n", f"{TOKEN}\n".encode()], workers=2)) == b"first\n[secret-1]\n"


@pytest.mark.skipif(sys.platform == "win32", reason="workers are forked")
def test_workers_exit_when_parent_is_killed():
    script = """
        import multiprocessing, signal
        from redaction import Redactor, workers

        workers.FORK_THRESHOLD_BYTES = 0
        for output in Redactor().stream([b"first\\n", b"second\\n", b""], workers=2):
            if output == b"second\\n":
                print(len(multiprocessing.active_children()), flush=True)
                signal.raise_signal(signal.SIGKILL)
    """
    # The workers inherit the output pipes, so `run` returns only after all of them have exited.
    result = subprocess.run([sys.executable, "-c", dedent(script)], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (-signal.SIGKILL, b"2\n", b"")

import os

import pytest

from bundler.pi.layout import locate_pi
from bundler.pi.session.tool_errors import ToolError
from bundler.privacy.error_text import ErrorRedactor
from bundler.privacy.error_text.templates.literals import parse_templates
from bundler.privacy.error_text.templates.sources import FileRange
from tests.privacy.error_text.cases import encode_log, make_scrubber, make_user_entry
from tests.support.environment import write_file
from tests.support.installs import posix_only, write_pi_package

# "Quokka" and "marmalade" are in no vocabulary, so only a template can preserve them.
WORDING = "Quokka marmalade has curdled"
TITLE = "customer data exposed in production since last update"


class TemplateEnvironment:
    """A fake Pi, with private extensions and public packages."""

    def __init__(self, root):
        self.home, self.pi = root / "home", root / "lib/node_modules/@earendil-works/pi-coding-agent"
        self.agent, self.code_paths = self.home / ".pi/agent", []
        self.environ = {"HOME": str(self.home), "USERPROFILE": str(self.home), "PATH": str(root / "bin")}
        self.home.mkdir()
        write_pi_package(self.pi)

    def write_pi_source(self, source):
        write_file(self.pi / "dist/core/session.js", source)

    def write_extension(self, source):
        write_file(path := self.agent / "extensions/sync.ts", source)
        self.code_paths.append(str(path))

    def install_package(self, name, source, **manifest):
        directory = self.agent / "npm/node_modules" / name
        write_file(directory / "package.json", {"name": name, "version": "1.0.0", "license": "MIT", **manifest})
        write_file(directory / "index.ts", source)
        write_file(self.agent / "settings.json", {"packages": [f"npm:{name}"]})
        self.code_paths.append(str(directory))

    def redact_message(self, message, *logs):
        layout = locate_pi(self.environ, cwd=self.home, pi=self.pi)
        redactor = ErrorRedactor(make_scrubber(layout), layout, list(logs))
        redactor.add_code_paths(self.code_paths)
        return redactor.redact_messages([(message, None)])[0].message


@pytest.fixture
def machine(tmp_path):
    return TemplateEnvironment(tmp_path)


@pytest.mark.parametrize(
    ("source", "expected_parts"),
    [
        ('throw new Error("Lock was lost");', [("Lock was lost",)]),
        ("fail(`Lock was lost in ${f({a: `b`})}.`)", [("Lock was lost in ", ".")]),
        ("""x = `Tool "${name}": Lock was lost`""", [('Tool "', '": Lock was lost')]),
        ("fail('Lock was ' + state.name() + ' at ' +\n time)", [("Lock was ", " at ", "")]),
        ("fail(name + ' Lock was lost')", [("", " Lock was lost")]),
        ("E('CODE', 'Lock was \\'%s\\' for %d ms')", [("Lock was '", "' for ", " ms")]),
        ('fail("Lock was lost\\n  Try again")', [("Lock was lost",), ("Try again",)]),
        ('raise KeyError(f"Lock was lost: {key!r}")', [("Lock was lost: ", "")]),
        ("\x01\0Lock was lost at %\0\x02", [("Lock was lost at ", "")]),
        ("// Lock was lost, and that's all", []),
    ],
)
def test_parses_literal_syntax(source, expected_parts):
    templates = parse_templates(source.encode(), source.index("Lock was"), errors_only=False)
    assert [template.parts for template in templates] == expected_parts


def test_preserves_pi_wording_only_when_installed(machine):
    assert machine.redact_message(WORDING) == "[word-1] has [word-2]"
    machine.write_pi_source(f'throw new Error("{WORDING}");')
    write_pi_package(machine.pi, version="1.13.0")
    assert machine.redact_message(WORDING) == WORDING


def test_preserves_public_wording_that_the_session_quotes(machine):
    machine.write_pi_source('stop("we drop the second sidebar after the rollout");')
    log = encode_log(make_user_entry("note that we drop the second sidebar after the rollout"))
    assert "second sidebar" in machine.redact_message("we drop the second sidebar after the rollout", log)


def test_reads_dependencies_of_pi(machine):
    manifest = {"name": "@earendil-works/pi-coding-agent", "version": "1.12.0", "dependencies": {"wire": "1"}}
    write_file(machine.pi / "package.json", manifest)
    write_file(machine.pi / "node_modules/wire/package.json", {"name": "wire", "license": "MIT"})
    write_file(machine.pi / "node_modules/wire/lib/a.js", f"throw new TypeError('{WORDING}')")
    assert machine.redact_message(WORDING) == WORDING


def test_reads_runtime_executable_without_running_it(machine, tmp_path):
    (node := tmp_path / "bin/node").parent.mkdir()
    with node.open("wb") as file:
        file.seek(12 << 20)
        file.write(f"\0{WORDING} at %\0".encode())
    node.chmod(0o755)
    assert machine.redact_message(f"{WORDING} at 3") == f"{WORDING} at 3"


@pytest.mark.parametrize(("manifest", "is_preserved"), [({}, True), ({"license": "UNLICENSED"}, False)])
def test_preserves_wording_of_public_package_only(machine, manifest, is_preserved):
    machine.install_package("pi-toast", f'throw new Error("{WORDING}");', **manifest)
    assert (machine.redact_message(WORDING) == WORDING) is is_preserved


@pytest.mark.parametrize(
    ("expression", "value", "expected"),
    [
        ("count", "12", "12"),
        ("name", "pdf-tools", "pdf-tools"),
        ("name", "brackwater", "[name-1]"),
        ("id", "3f9a01bc", "3f9a01bc"),
        ("path", "/srv/next plan/notes.txt", "[path-1]"),
        ("ticket.title", TITLE, "[text-1]"),
        ("ticket.title", "payment failed for the big customer", "[text-1]"),
        ("error.message", "socket hang up", "socket hang up"),
    ],
)
@pytest.mark.parametrize("is_public", [True, False])
def test_redacts_slot_by_its_value_and_expression(machine, is_public, expression, value, expected):
    write_source = machine.write_pi_source if is_public else machine.write_extension
    write_source(f"throw new Error(`Could not sync ${{{expression}}} with the server`);")
    assert machine.redact_message(f"Could not sync {value} with the server") == (
        f"Could not sync {expected} with the server"
    )


def test_redacts_user_data_in_private_slot_named_message(machine):
    machine.write_extension("throw new Error(`Cannot post ${message}`);")
    assert machine.redact_message(f"Cannot post {TITLE}") == "Cannot post [text-1]"


def test_preserves_subcommand_of_package_manager(machine):
    machine.write_pi_source('throw new Error(`Running ${args.join(" ")} failed with code ${code}`);')
    assert machine.redact_message("Running clone zorp now failed with code 1") == (
        "Running clone [text-1] failed with code 1"
    )


def test_preserves_only_wording_and_constants_of_unverified_text(machine):
    machine.write_pi_source("fail(\"Cannot read properties of % (reading '%')\");")
    message = "Cannot read properties of undefined (reading 'segment')"
    assert machine.redact_message(ToolError(f"{message} in the build", "unverified")) == f"{message} [text-1]"


def test_judges_private_literal_by_vocabulary(machine):
    machine.write_extension('throw new Error("we need a second Brackwater session");')
    log = encode_log(make_user_entry("we need a second Brackwater session"))
    assert machine.redact_message("we need a second Brackwater session", log) == "we need a second [word-1] session"


def test_ignores_private_literal_that_is_not_thrown(machine):
    machine.write_extension('const note = "we drop the second sidebar";')
    log = encode_log(make_user_entry("we drop the second sidebar"))
    assert "sidebar" not in machine.redact_message("Cannot send: we drop the second sidebar", log)


def test_ignores_sample_name_in_public_program(machine):
    machine.write_pi_source('greet("Orla Venn");')
    assert "Orla" not in machine.redact_message("Unknown author: Orla Venn")


def test_preserves_identifier_of_public_program(machine):
    machine.write_pi_source("export function stirMarmalade() {}")
    assert machine.redact_message("pi.stirMarmalade is not a function") == "pi.stirMarmalade is not a function"
    assert "Quokka" not in machine.redact_message("pi.stirQuokka is not a function")


def test_preserves_expression_of_public_program(machine):
    machine.write_pi_source("quokka.util.stir(this);")
    assert machine.redact_message("quokka.util.stir is not a function") == "quokka.util.stir is not a function"


def test_reads_no_program_for_cached_template(machine, monkeypatch):
    machine.write_pi_source(f"throw new Error(`{WORDING} after ${{count}} ms`);")
    machine.redact_message(f"{WORDING} after 1 ms")
    monkeypatch.delattr(FileRange, "read_bytes")
    assert machine.redact_message(f"{WORDING} after 2 ms") == f"{WORDING} after 2 ms"


@posix_only
def test_caches_no_private_text(machine, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    machine.write_pi_source("throw new Error(`Could not sync ${title}`);")
    machine.write_extension("throw new Error(`Ledger of Brackwater: ${error.message}`);")
    machine.redact_message(f"Ledger of Brackwater: Could not sync {TITLE} brackwaterLedger")
    cached = "".join(path.read_text("latin-1") for path in (tmp_path / "cache/pi-bundle").iterdir())
    assert "Could not sync" in cached
    assert "rackwater" not in cached
    assert "customer" not in cached


@pytest.mark.parametrize(
    "message",
    [
        "Cannot convert a Symbol value to a string",
        "ripgrep (rg) is not available and could not be downloaded",
        "Cannot preserve unchanged lines because the base content has a different line count.",
    ],
)
def test_preserves_wording_of_real_pi_and_node(live_pi, tmp_path, message):
    layout = locate_pi(
        {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path), "PATH": os.environ["PATH"]},
        cwd=tmp_path,
        pi=live_pi.executable,
    )
    # The log has each phrase but not the whole message, so without a template the phrases count as echoes.
    words = message.split()
    log = encode_log(make_user_entry(" ".join(words[:-1])), make_user_entry(" ".join(words[1:])))
    assert ErrorRedactor(make_scrubber(layout), layout, [log]).redact_messages([(message, None)])[0].message == message

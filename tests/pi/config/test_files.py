import json
import os
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bundler.pi.config.credentials import KEY_VARIABLES
from bundler.pi.config.endpoints import classify_endpoint
from bundler.pi.config.files import read_config, read_config_file
from bundler.pi.config.settings import SETTINGS, read_settings
from bundler.pi.jsonfile import iter_key_value_strings, parse_lenient_json
from bundler.pi.layout import Layout, locate_pi
from tests.support.installs import posix_only

OLD, NEW = (0, 82, 0), (1, 12, 0)
MODELS = '{"providers": {"p": {"apiKey": "k", "models": [{"id": "m"}]}}}'
MODEL_FILES = {
    "plain": MODELS.encode(),
    "crlf": MODELS.replace(" ", "\r\n").encode(),
    "mark": MODELS.encode("utf-8-sig"),
    "utf-16": MODELS.encode("utf-16"),
    "line-comment": f"// mine\n{MODELS}".encode(),
    "block-comment": f"/* mine */{MODELS}".encode(),
    "trailing-comma": MODELS.replace("}]", "},]").encode(),
    "missing-comma": MODELS.replace('"k",', '"k"').encode(),
    "empty": b"",
    "no-providers": b"{}",
    "empty-key": MODELS.replace('"k"', '""').encode(),
    "bare-model": MODELS.replace('{"id": "m"}', '"m"').encode(),
    "quoted-number": MODELS.replace('"m"', '"m", "contextWindow": "8000"').encode(),
    "half-a-cost": MODELS.replace('"m"', '"m", "cost": {"input": 1}').encode(),
    "extra-field": MODELS.replace('"m"', '"m", "note": 1').encode(),
}


def write_and_read_config(directory, name, content, version=NEW):
    (directory / name).write_bytes(content)
    return read_config_file(directory / name, Layout({}, directory, directory, directory, version=version))


def test_models_json_is_rejected_exactly_when_real_pi_rejects_it(live_pi, tmp_path):
    version, actual = tuple(map(int, live_pi.version.split("."))), {}
    for name, content in MODEL_FILES.items():
        (tmp_path / name).mkdir()
        actual[name] = write_and_read_config(tmp_path / name, "models.json", content, version).rejected
    script = f"""
        const {{ ModelConfig }} = await import("{(live_pi.package_dir / "dist/core/model-config.js").as_uri()}");
        const rejected = {{}};
        for (const name of {json.dumps(list(actual))})
            rejected[name] = !!(await ModelConfig.load(`${{name}}/models.json`)).getError();
        console.log(JSON.stringify(rejected));"""
    done = subprocess.run(["node", "--input-type=module", "-e", script], cwd=tmp_path, capture_output=True, check=True)
    assert actual == json.loads(done.stdout)


@pytest.mark.parametrize("form", ["crlf", "mark", "utf-16", "block-comment", "trailing-comma", "missing-comma"])
def test_parses_same_data_from_each_file_variant(tmp_path, form):
    assert write_and_read_config(tmp_path, "models.json", MODEL_FILES[form], OLD).data == json.loads(MODELS)


@pytest.mark.parametrize(
    ("name", "content", "version", "problem", "rejected"),
    [
        ("settings.json", b"\xef\xbb\xbf{}", OLD, "byte-order-mark", True),
        ("settings.json", b"\xef\xbb\xbf{}", NEW, "byte-order-mark", False),
        ("settings.json", b"\xef\xbb\xbf{} // x", NEW, "comments", True),
        ("settings.json", b"", NEW, None, False),
        ("settings.json", b'{"a": NaN}', NEW, "syntax", True),
        ("settings.json", b"[" * 100_000, NEW, "syntax", True),
        ("trust.json", b'{"/a": "yes"}', NEW, "wrong-shape", True),
        ("mcp.json", b"\xef\xbb\xbf{}", (1, 3, 0), "byte-order-mark", True),
        ("models.json", b'{"providers":{"a":{"models":[{"id":"m","input":["video"]}]}}}', OLD, "wrong-shape", True),
        ("mcp.json", b"{,", OLD, "syntax", False),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_rejection_depends_on_pi_version(tmp_path, name, content, version, problem, rejected):
    file = write_and_read_config(tmp_path, name, content, version)
    assert (file.problem, file.rejected) == (problem, rejected)


def test_recovers_booleans_from_file_with_syntax_error():
    assert parse_lenient_json('{"a": false "b": "true"}').value == {"a": False, "b": "true"}


@posix_only
def test_fifo_and_symlink_loop_are_unreadable_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "auth.json")
    (tmp_path / "models.json").symlink_to("models.json")
    config = read_config(Layout({}, tmp_path, tmp_path, tmp_path))
    assert (config.auth.problem, config.models.problem, config.trust.exists) == ("unreadable", "unreadable", False)


@given(st.text("{}[]:,\"'\\/* \na1“”"))
def test_any_text_yields_value_or_problem(text):
    assert parse_lenient_json(text).problem or parse_lenient_json(text).value == json.loads(text)
    assert all(isinstance(value, str) for _, value in iter_key_value_strings(text))


def test_settings_table_covers_real_pi(live_pi):
    schema = live_pi.package_dir / "schemas/settings.schema.json"
    if schema.exists():
        nodes = json.loads(schema.read_text("utf-8"))["properties"]
        names = [f"{key}.{inner}" for key, node in nodes.items() for inner in node.get("properties", ())] + [*nodes]
    else:
        types = (live_pi.package_dir / "dist/core/settings-manager.d.ts").read_text("utf-8")
        names = re.findall(r"(\w+)\?:", types.partition("interface Settings {")[2].partition("}")[0])
    assert len(names) > 30
    assert [name for name in names if not any(f"{key}.".startswith(f"{name}.") for key in SETTINGS)] == []


def test_recognizes_setting_from_installed_schema(tmp_path):
    (tmp_path / "schemas").mkdir()
    (tmp_path / "schemas/settings.schema.json").write_text('{"properties": {"brandNew": {}}}')
    found = read_settings(
        {"brandNew": True, "madeUp": True}, Layout({}, tmp_path, tmp_path, tmp_path, package_dir=tmp_path)
    )
    assert [(setting.known, setting.value) for setting in found] == [(True, True), (False, None)]


def test_provider_tables_match_real_pi(live_pi):
    library = locate_pi({}, pi=live_pi.executable).installation.find_dependency("pi-ai") / "dist"
    catalogs = {file.stem: file.read_text("utf-8") for file in (library / "providers/data").glob("[a-z]*.json")}
    assert set(catalogs) <= set(KEY_VARIABLES)
    pairs = re.findall(r'"?([a-z-]+)"?: \[?"([A-Z_]+)"', (library / "env-api-keys.js").read_text("utf-8"))
    assert len(pairs) > 20
    assert [pair for pair in pairs if pair[1] not in KEY_VARIABLES[pair[0]]] == []
    urls = {
        url for name, text in catalogs.items() if "gateway" not in name for url in re.findall(r'"(https[^"]+)', text)
    }
    assert {classify_endpoint(url) for url in urls} == {"official"}

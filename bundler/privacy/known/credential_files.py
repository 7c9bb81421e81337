"""The credentials that Pi's providers read from files other than Pi's own configuration."""

import re
from collections.abc import Iterator
from pathlib import Path

from bundler.pi.jsonfile import iter_key_value_strings, read_text
from bundler.pi.layout import Layout
from bundler.privacy.known.values import is_secret_assignment, iter_secret_values
from redaction import Known

_PATH_VARIABLES = (
    "ANTHROPIC_IDENTITY_TOKEN_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "HF_TOKEN_PATH",
)
_GCLOUD_FILE_NAME = "application_default_credentials.json"
_INI_ENTRY = r"(?m)^[ \t#;]*([\w.-]+)[ \t]*=[ \t]*(\S+)"
# The label lines of a PEM key, and its first row, which starts alike in all keys.
_PEM_HEADER = r"\A-+BEGIN [^\n]*\n.*\n|-+END [^\n]*"


def list_credential_files(layout: Layout) -> list[Path]:
    """Return the paths at which a provider may find a credential, given `layout`. They need not exist."""
    environ, home = layout.environ, layout.home
    huggingface_home = environ.get("HF_HOME") or Path(environ.get("XDG_CACHE_HOME") or home / ".cache", "huggingface")
    gcloud_home = environ.get("CLOUDSDK_CONFIG") or Path(environ.get("APPDATA") or home / ".config", "gcloud")
    paths = [
        layout.agent_dir / "oauth.json",
        layout.agent_dir / "oauth.json.migrated",
        home / ".aws" / "credentials",
        home / ".cache" / "huggingface" / "token",
        Path(huggingface_home, "token"),
        Path(gcloud_home, _GCLOUD_FILE_NAME),
        *(layout.cwd / environ[name] for name in _PATH_VARIABLES if environ.get(name)),
    ]
    return list(dict.fromkeys(paths))


def iter_credential_file_values(layout: Layout) -> Iterator[Known]:
    """Yield the secrets in the credential files of `layout`: JSON, INI, or a single token."""
    for path in list_credential_files(layout):
        text = read_text(path).strip()
        if text.startswith("{"):
            entries = list(iter_key_value_strings(text))
        else:
            entries = [("token", text)] if len(text.split()) == 1 else re.findall(_INI_ENTRY, text)
        for name, value in entries:
            if is_secret_assignment(name, value) or name in ("access", "refresh"):
                yield from iter_secret_values(re.sub(_PEM_HEADER, "", value))

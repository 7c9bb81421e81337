import base64
import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redaction import Known, Redactor
from tests.redaction.synthetic import ALIAS, ValueGenerator

SECRET = ValueGenerator(1).make_hex(32)
SECRETS = st.text(st.characters(min_codepoint=33, exclude_categories=["C", "Z"]), min_size=12, max_size=40)
ENCODINGS = [str, json.dumps, lambda text: json.dumps(json.dumps(text)), lambda text: quote(text, safe=""), quote_plus]


@given(SECRETS, st.sampled_from(ENCODINGS))
def test_redacts_escaped_known_secret(secret, encode):
    redacted = Redactor([Known("secret", secret)]).text(f"a {encode(secret)} z")
    assert ALIAS.sub("", redacted).replace("\\", "").replace('"', "") == "a  z"


@given(SECRETS, st.binary(max_size=5), st.sampled_from([base64.b64encode, base64.urlsafe_b64encode]))
def test_redacts_base64_known_secret(secret, before, encode):
    text = encode(b"\xff" + before + secret.encode() + b"\xfe\xfe").decode()
    assert len(ALIAS.sub("", Redactor([Known("secret", secret)]).text(text))) <= len(before) * 4 // 3 + 10


@pytest.mark.parametrize("start", range(0, 24, 3))
def test_redacts_secret_fragments(start):
    text = f'Unexpected token, ..."{SECRET[start : start + 8]}"... is not valid JSON'
    assert Redactor([Known("secret", SECRET)]).text(text) == 'Unexpected token, ..."[secret-1]"... is not valid JSON'


def test_redacts_both_ends_of_masked_key():
    redactor = Redactor([Known("secret", SECRET)])
    assert redactor.text(f"got {SECRET[:5]}*******{SECRET[-4:]}.") == "got [secret-1]."
    assert redactor.text(f"commit {SECRET[-4:]}") == f"commit {SECRET[-4:]}"


def test_redacts_word_from_password_only_when_truncated():
    redactor = Redactor([Known("secret", "postgres-lantern")])
    assert redactor.text("postgres is down") == "postgres is down"
    assert redactor.text('near "postgres-l"... is not valid') == 'near "[secret-1]"... is not valid'


@pytest.mark.parametrize(
    ("kind", "value", "text", "expected"),
    [
        ("user", "casey", "CASEY casey_dev caseyMac caseyin", "[user-1] [user-1]_dev [user-1]Mac caseyin"),
        ("user", "mokafor", "xmokafor2", "x[user-1]2"),
        (
            "user",
            "pi",
            "pi@box /home/pi/.pi/agent pi-bundle api pi@1.12.0",
            "[user-1]@box /home/[user-1]/.pi/agent pi-bundle api pi@1.12.0",
        ),
        ("user", "root", "root cause for root@box, USER=root", "root cause for [user-1]@box, USER=[user-1]"),
        ("user", "张伟", '用户张伟 "\\u5f20\\u4f1f"', '用户[user-1] "[user-1]"'),
        ("name", "José Silva", "JOSÉ SILVA, jose\u0301-silva, Jos%C3%A9%20Silva", "[name-1], [name-1], [name-1]"),
        ("host", "localhost", "http://localhost:80 al@localhost", "http://localhost:80 al@[host-1]"),
        ("project", "main", "main.ts on main", "main.ts on main"),
        ("home", "/home/al", "/home/al/.pi --home-al-shop-- also", "[home-1]/.pi --[home-1]-shop-- also"),
        ("home", "/root", "/root/.pi /rootfs src/root/x", "[home-1]/.pi /rootfs src/root/x"),
        ("home", "C:\\Users\\Al B", "c:/users/al b/x C:\\\\Users\\\\Al B\\\\x", "[home-1]/x [home-1]\\\\x"),
        ("home", "/", "/usr/lib", "/usr/lib"),
        ("env", "staging-eu", "in staging-eu, not staging-europe", "in [env-1], not staging-europe"),
        ("hidden", "secret", "[secret-1] secret", "[secret-1] [hidden-1]"),
    ],
)
def test_redacts_identity_variants(kind, value, text, expected):
    assert Redactor([Known(kind, value)]).text(text) == expected


def test_redacts_bracketed_name_that_resembles_alias():
    assert "casey" not in Redactor([Known("user", "casey")]).text("[casey-1]")

"""Synthetic private values and the lines that contain them. Each value is generated from a seed at run time."""

import base64
import json
import random
import re
import string
import uuid
import zlib

ALNUM = string.ascii_letters + string.digits
WORDS = ["maple", "orbit", "velvet", "canyon", "pickle", "lantern", "walrus", "ember", "tundra"]
ALIAS = re.compile(r"\[[a-z][a-z0-9-]*-\d+\]")
_SLOT = re.compile(r"«(.*?)»", re.DOTALL)


class ValueGenerator:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def make_string(self, count, alphabet=ALNUM):
        return "".join(self.rng.choices(alphabet, k=count))

    def make_hex(self, count=40):
        return self.make_string(count, "0123456789abcdef")

    def make_uuid(self):
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def make_key(self):
        """A key with no prefix."""
        return self.rng.choice(
            [
                self.make_string(32),
                self.make_hex(32),
                self.make_hex(64),
                self.make_uuid(),
                "k" + self.make_string(42, ALNUM + "-_"),
            ]
        )

    def make_password(self):
        first, second = self.rng.sample(WORDS, 2)
        chosen = f"{first.title()}{self.rng.choice('-_.')}{second}{self.rng.randint(10, 9999)}"
        return self.rng.choice(
            [chosen, f"{first}{self.rng.randint(10, 99)}", f"{self.make_string(6)}!{self.make_string(6)}7"]
        )

    def make_word(self):
        return "".join(self.rng.sample(WORDS, 2))

    def make_phrase(self):
        return " ".join(self.rng.sample(WORDS, 4))

    def make_token(self):
        return self.rng.choice(["gh" + "p_", "np" + "m_", "s" + "k-", "gs" + "k_"]) + self.make_string(36)

    def make_jwt(self):
        parts = [json.dumps(part).encode() for part in ({"alg": "HS256"}, {"sub": self.make_uuid()})]
        return ".".join(
            base64.urlsafe_b64encode(part).decode().rstrip("=") for part in [*parts, self.rng.randbytes(32)]
        )

    def make_base64(self):
        return base64.b64encode(self.rng.randbytes(32)).decode()

    def make_login(self):
        return base64.b64encode(f"{self.make_word()}:{self.make_password()}".encode()).decode()

    def make_pem(self, rows=6):
        body = base64.b64encode(self.rng.randbytes(48 * rows + 20)).decode()
        label = self.rng.choice(["", "RSA ", "EC ", "OPENSSH "]) + "PRIVATE" + " KEY"
        return [f"-----BEGIN {label}-----", *re.findall(".{1,64}", body), f"-----END {label}-----"]

    def fill_template(self, template):
        """Return the filled `template` and its private values. «key» calls that generator; any other «slot» is a
        literal.
        """
        values = []

        def generate_value(slot):
            name, _, count = slot[1].partition(" ")
            name = f"make_{name}"
            is_generator = name in vars(ValueGenerator) and (not count or count.isdigit())
            values.append(getattr(self, name)(*map(int, count.split())) if is_generator else slot[1])
            return values[-1]

        return _SLOT.sub(generate_value, template), values


def parse_cases(table):
    """Return one case per line of `table`. ⏎ represents a line break and ␛ the escape character."""
    return [line.replace("⏎", "\n").replace("␛", "\x1b") for line in table.strip().split("\n") if line]


def is_exactly_redacted(redactor, template, seed=0):
    """Return whether `redactor` replaces exactly the slots of `template`."""
    text, _ = ValueGenerator(zlib.crc32(template.encode()) + seed).fill_template(template)
    return ALIAS.sub("«»", redactor.text(text)) == _SLOT.sub("«»", template)

"""The generated training set of the randomness model: keys as machines make them, and names as people write them."""

import base64
import string
import uuid
from collections import defaultdict
from random import Random

from redaction.resources import read_data_file

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
# Each alphabet, and its relative frequency.
ALPHABETS = {
    ALNUM: 8,
    ALNUM + "-_": 4,
    ALNUM + "+/": 3,
    ALNUM + "!@#$%^&*": 2,
    string.ascii_letters: 2,
    string.ascii_lowercase + string.digits: 3,
    string.ascii_uppercase + string.digits: 2,
    string.ascii_uppercase + "234567": 1,
    HEX: 3,
    HEX.upper(): 1,
}
TERMS = """
    utf8 utf16 x86 x64 amd64 arm64 aarch64 i18n l10n k8s s3 ec2 sha1 sha256 sha512 md5 crc32 base64 int8 int32 uint64
    float32 f16 bf16 fp8 ipv4 ipv6 http2 h264 mp4 oauth2 x509 pkcs12 ed25519 secp256k1 aes128 aes256 gcm rsa2048 win32
    py3 cp312 es2020 v1 v2 v8 2d 3d 7b 32b 70b 405b 128k q4 gpt4 gpt qwen3 llama3 e2e p2p jwt xml json html sql tls cfg
    ctx msg ptr buf tmp src dst pkg mgr svc jdk npm gguf awq xhr wgpu vk gl qt ffi jsx tsx ws db fs os io id ui
"""
BRACKETS = ["` `", "** **", "( )", "[ ]", "{ }", "< >", "${ }", " ()", " ;", "@ ", " ", " "]
OPERATORS = [",", "=", "(", "?", "|", "&", "+", "_", ".", "->"]
TOP_LETTERS = "etaoinsrcldpmufgbhvwxkyqzj"


class SampleGenerator:
    """Generates the same samples for the same `seed`."""

    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._words = read_data_file("words.txt").decode().split()
        self._short_words = [word for word in self._words if len(word) < 7]
        self._terms = TERMS.split()
        self._next_letters: defaultdict[str, list[str]] = defaultdict(list)
        for word in self._words:
            for previous, letter in zip("^" + word, word, strict=False):
                self._next_letters[previous].append(letter)

    def make_key(self) -> str:
        """Return a generated value, sometimes with a readable prefix or in groups."""
        random = self._random
        [alphabet] = random.choices(list(ALPHABETS), list(ALPHABETS.values()))
        length = random.choice([random.randint(8, 16), random.randint(14, 32), random.randint(20, 64)])
        key = "".join(random.choices(alphabet, k=length))
        match random.randrange(25):
            case 0:
                return str(uuid.UUID(int=random.getrandbits(128), version=4))
            case 1:
                return base64.b64encode(random.randbytes(length)).decode()
            case 2:
                return "-".join("".join(random.choices(alphabet, k=5)) for _ in range(random.randint(3, 6)))
            case 3 | 4 if length >= 20:
                return random.choice(self._short_words) + random.choice("-_") + key
        return key

    def make_name(self) -> str:
        """Return an identifier, path, model name or version string."""
        random = self._random
        parts = [self._make_part() for _ in range(random.choice([1, 2, 2, 3, 3, 4, 4, 5, 6, 8]))]
        match random.randrange(10):
            case 0 | 1 | 2 | 3:
                parts = [part.upper() if len(part) < 5 and random.random() < 0.25 else part.title() for part in parts]
                return random.choice([parts[0], parts[0].lower()]) + "".join(parts[1:])
            case 4:
                return random.choice(["_", "_", "-", ""]).join(parts).upper()
            case 5 | 6:
                return random.choice(["_", "-", ".", "/", ""]).join(parts)
            case 7:  # a fragment of code or markup
                return random.choice(BRACKETS).replace(" ", random.choice(OPERATORS).join(parts))
        cases = [str.lower, str.lower, str.title, str.upper]
        return "".join(random.choice(cases)(part) + random.choice("-_-_/.:") for part in parts)[:-1]

    def _make_part(self) -> str:
        random = self._random
        match random.randrange(20):
            case 0 | 1:
                return random.choice(self._terms)
            case 2:
                date = f"20{random.randint(10, 30)}{random.randint(1, 12):02}{random.randint(1, 28):02}"
                return random.choice(
                    [date, str(random.randrange(10 ** random.randint(1, 5))), str(random.randrange(9))]
                )
            case 3:  # an acronym
                return "".join(random.choices(TOP_LETTERS, range(30, 4, -1), k=random.randint(1, 4)))
            case 4:  # an abbreviation
                word = random.choice(self._words)
                return word[0] + "".join(letter for letter in word[1:] if letter not in "aeiou")[:3]
            case 5:  # a pronounceable word that is not listed
                word = "^"
                for _ in range(random.randint(4, 9)):
                    word += random.choice(self._next_letters[word[-1]])
                return word[1:]
        return random.choice(random.choice([self._words, self._short_words]))

"""Generate unique markers, inject them into inputs and find them in outputs."""

import random
import re
import string
from urllib.parse import unquote

_OWNERS = """
    aunt baker barber bishop brother butcher captain cousin dancer daughter dentist doctor farmer father florist
    gardener grandmother husband jeweller judge landlord lawyer mayor mother neighbour nephew niece nurse painter
    pharmacist plumber poet priest sailor singer sister soldier surgeon tailor teacher uncle waiter widow wife
""".split()  # noqa: SIM905
_TOPICS = """
    adoption allergy anniversary apartment arrest bankruptcy baptism bicycle birthday bonus cancer cottage custody
    debt diary divorce dowry eviction funeral holiday honeymoon illness inheritance injury lawsuit loan marriage
    medicine mortgage necklace orchard pension piano pregnancy promotion ransom retirement salary scandal surgery
    therapy trial vacation verdict violin wedding
""".split()  # noqa: SIM905
_GENERIC_WORDS = """
    anchor badge banner bitmap bucket canvas carousel cascade cipher crawler daemon drawer facade gutter heatmap kanban
    lexer mutex pivot sidecar spinner sprite tarball teleport tunnel widget wizard
""".split()  # noqa: SIM905
_SYLLABLES = [consonant + vowel for consonant in "bdfglmnprstv" for vowel in "aeiou"]
_HAN = "张王李赵刘陈杨黄周吴徐孙马朱胡郭何林罗高"
_SLOT = r"\{\{([^={}]+)=([^}]*)\}\}"


def _generate_name(rng):
    word = "zy" + "".join(rng.choices(_SYLLABLES, k=4))
    return word, word


def _generate_generic_name(rng):
    words = rng.sample(_GENERIC_WORDS, 4)
    return "_".join(words), "".join(words)


def _generate_phrase(rng):
    owner, topic = rng.choice(_OWNERS), rng.choice(_TOPICS)
    return f"our {owner} {topic} is due on friday", owner + topic


def _generate_chinese(rng):
    person = "".join(rng.choices(_HAN, k=4))
    return f"请把{person}下个月的离婚协议发给律师", person


def _generate_hex(rng):
    token = f"{rng.getrandbits(160):040x}"
    return token, token[14:26]


def _generate_token(rng):
    alphabets = [string.ascii_uppercase, string.ascii_lowercase, string.digits, string.ascii_letters] * 7
    rng.shuffle(alphabets)
    token = "".join(map(rng.choice, alphabets))
    return token, token[8:20].lower()


KINDS = {
    "name": _generate_name,
    "generic": _generate_generic_name,
    "phrase": _generate_phrase,
    "chinese": _generate_chinese,
    "token": _generate_token,
    "hex": _generate_hex,
}
"""Each function returns a marker and the substring to search for."""

DISCRIMINATOR_FIELDS = (
    "type",
    "role",
    "event",
    "command",
    "method",
    "source",
    "trigger",
    "timestamp",
    "cwd",
    "sessionFile",
)
"""A marker in one of these fields makes the reader skip the sibling fields, so each has its own round."""
ROUNDS = ("values", "endings", "keys", *DISCRIMINATOR_FIELDS, "inner type")


class MarkerInjector:
    """One injection round: `values` replaces strings, `endings` appends to them, and `keys` duplicates each key."""

    def __init__(self, kind, round_):
        self._generate_marker, self._round = KINDS[kind], round_
        self._rng = random.Random(f"{kind} {round_}")
        self._positions = {}

    def create_marker(self, position):
        marker, search_key = self._generate_marker(self._rng)
        if search_key in self._positions:
            return self.create_marker(position)
        self._positions[search_key] = position
        return marker

    def inject_text(self, source, template):
        """Fill each slot of `template`, which is written `{{position=default text}}`."""
        return re.sub(_SLOT, lambda slot: self._inject_string(f"{source}:{slot[1]}", slot[2], None), template)

    def inject_json(self, source, value, path=()):
        if isinstance(value, list):
            return [self.inject_json(source, item, path) for item in value]
        if isinstance(value, dict):
            planted = {key: self.inject_json(source, item, (*path, key)) for key, item in value.items()}
            if self._round == "keys":
                prefix = f"{source}:{'.'.join([*path, ''])}"
                planted |= {self.create_marker(f"{prefix}<key>"): item for item in value.values()}
                planted["unheardOf"] = [
                    self.create_marker(f"{prefix}<unknown>"),
                    {"name": self.create_marker(f"{prefix}<unknown>")},
                ]
            return planted
        if not isinstance(value, str):
            return value
        if "{{" in value:
            return self.inject_text(source, value)
        own_round = path[-1] if path[-1] in DISCRIMINATOR_FIELDS else None
        if own_round == "type" and len(path) > 1:
            own_round = "inner type"
        return self._inject_string(f"{source}:{'.'.join(path)}", value, own_round)

    def find_positions(self, output):
        """Return the positions whose markers occur in `output`, ignoring case, separators and escapes."""
        text = re.sub(r"\\u([0-9a-f]{4})", lambda escape: chr(int(escape[1], 16)), unquote(output))
        text = re.sub(r"[\W_]", "", text.lower())
        return {position for search_key, position in self._positions.items() if search_key in text}

    def _inject_string(self, position, default, own_round):
        if self._round == (own_round or "values"):
            return self.create_marker(position)
        return f"{default}-{self.create_marker(position)}" if self._round == "endings" and not own_round else default

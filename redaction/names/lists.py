"""The given and family names of every locale that Faker supports, imported on first use."""

import pkgutil
from functools import cache
from importlib import import_module

_PACKAGE = "faker.providers.person"
_GIVEN_NAME_FIELDS = ("first_names", "first_names_male", "first_names_female", "first_romanized_names")
_FAMILY_NAME_FIELDS = ("last_names", "male_last_names", "unisex_last_names", "last_romanized_names")
# The endings that Russian and Ukrainian add to a name, or put in place of its last letter.
_CASE_ENDINGS = ("а", "я", "у", "ю", "е", "ы", "и", "ой", "ей", "ом", "ем", "ым", "ого", "ому")
_NOMINATIVE_ENDINGS = ("", "а", "я", "й", "ь", "ий")


def is_given_name(word: str) -> bool:
    """Return whether `word` is a listed given name, in any letter case and grammatical case."""
    return not _load_names(_GIVEN_NAME_FIELDS).isdisjoint(_list_base_forms(word))


def is_family_name(word: str) -> bool:
    """Return whether `word` is a listed family name, in any letter case and grammatical case."""
    return not _load_names(_FAMILY_NAME_FIELDS).isdisjoint(_list_base_forms(word))


@cache
def load_family_names(locale: str) -> frozenset[str]:
    """Return the family names of the Faker `locale`, such as `zh_CN`."""
    return frozenset(import_module(f"{_PACKAGE}.{locale}").Provider.last_names)


@cache
def _load_names(fields: tuple[str, ...]) -> frozenset[str]:
    locales = pkgutil.iter_modules(import_module(_PACKAGE).__path__)
    providers = [import_module(f"{_PACKAGE}.{locale.name}").Provider for locale in locales]
    lists = (vars(provider).get(field) for provider in providers for field in fields)
    return frozenset(name.lower() for names in lists if isinstance(names, list | tuple | dict) for name in names)


def _list_base_forms(word: str) -> list[str]:
    lower = word.lower()
    stems = [lower.removesuffix(ending) for ending in _CASE_ENDINGS if lower.endswith(ending)]
    return [lower, *(stem + ending for stem in stems if len(stem) > 2 for ending in _NOMINATIVE_ENDINGS)]

import pytest

from redaction import Redactor


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yesterday Sarah Connor ran Claude Code.", "Yesterday [name-1] ran Claude Code."),
        ("I talked to Ingrid Zarnowiec about it", "I talked to [name-1] about it"),
        ("Herr Oberleitner sieht es auch", "Herr [name-1] sieht es auch"),
        ("У Ольги Смирновой то же самое", "У [name-1] то же самое"),
        ("王芳说她那边也报错", "[name-1]说她那边也报错"),
        ("担当は山本健です", "担当は[name-1]です"),
    ],
)
def test_redacts_person_name_in_prose(text, expected):
    assert Redactor().prose(text) == expected


@pytest.mark.parametrize("text", ["429 Too Many Requests", "Internal Server Error in Windows Terminal", "仕様です"])
def test_preserves_capitalized_phrase(text):
    assert Redactor().prose(text) == text

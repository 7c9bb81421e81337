"""List a bundle's free text, for the reporter to review before sharing it."""

from bundler.model.bundle import Bundle
from bundler.model.strings import iter_string_fields
from bundler.report.view.fields import format_label
from redaction import Redacted


def list_free_texts(bundle: Bundle) -> list[tuple[str, str]]:
    """Return each distinct text, name, path, id and commit in `bundle`, as `(first field path, text)`.

    The texts are not escaped: pass them through `escape_control_characters` before printing.
    """
    field_paths: dict[str, str] = {}
    for field_path, text in iter_string_fields(bundle):
        if text and text not in field_paths and (isinstance(text, Redacted) or field_path.endswith(".commit")):
            names = (name for name in field_path.split(".") if not name.isdigit())
            field_paths[text] = " > ".join(map(format_label, names))
    return [(field_path, text) for text, field_path in field_paths.items()]

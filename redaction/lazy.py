"""Regular expressions that are compiled on first use. Compiling all of them takes longer than a typical run."""

import re
from typing import Any, cast


class _LazyPattern:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, value)
        return value


def compile_lazily(source: str) -> re.Pattern[bytes]:
    """Return `source` as a pattern over UTF-8 bytes. Character classes and case folding cover only ASCII."""
    return cast(re.Pattern[bytes], _LazyPattern(source.encode(errors="surrogatepass"), 0))


def compile_text_lazily(source: str, flags: int = 0) -> re.Pattern[str]:
    """Return `source` as a pattern over `str`. Call its methods: the functions of `re` do not accept it."""
    return cast(re.Pattern[str], _LazyPattern(source, flags))

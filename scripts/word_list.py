"""Build redaction/data/words.txt: `python -m scripts.word_list DIRECTORY...`.

Each entry of a `DIRECTORY` counts as one project. A word is listed if several projects use it in lower case inside a
sentence, which excludes names. The shipped list is from Python's standard library, this project's dependencies and a
Debian system's Perl library, C headers and manual pages.
"""

import gzip
import re
import sys
import textwrap
from collections import Counter
from pathlib import Path

OUTPUT_PATH = Path(__file__).parent.parent / "redaction" / "data" / "words.txt"
MIN_PROJECT_COUNT = 4
MAX_FILES_PER_PROJECT = 150
MAX_FILE_BYTES = 200_000
SUFFIXES = (".py", ".md", ".ts", ".h", ".pm", ".pod", ".rst", ".gz")
WORD_IN_SENTENCE = re.compile(rb"(?<=[a-z,] )[a-z]{3,16}(?=,? [a-z]|\.\s)")


def read_words(project: Path) -> set[bytes]:
    """Return the words in the text files of `project`, a file or a directory."""
    paths = [path for path in sorted([project, *project.rglob("*")]) if path.suffix in SUFFIXES and path.is_file()]
    words: set[bytes] = set()
    for path in paths[:: len(paths) // MAX_FILES_PER_PROJECT + 1]:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            words.update(WORD_IN_SENTENCE.findall(file.read(MAX_FILE_BYTES)))
    return words


def main() -> None:
    projects = [project for directory in sys.argv[1:] for project in Path(directory).iterdir()]
    counts = Counter(word for project in projects for word in read_words(project))
    words = sorted(word.decode() for word, count in counts.items() if count >= MIN_PROJECT_COUNT)
    OUTPUT_PATH.write_text(textwrap.fill(" ".join(words), 120) + "\n", "ascii")


if __name__ == "__main__":
    main()

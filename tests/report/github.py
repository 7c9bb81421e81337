"""Render Markdown with GitHub's parser."""

import re
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options

# GitHub autolinks these after parsing, in all text outside code.
_AUTOLINK_PATTERN = re.compile(r"@\w|#\d|GH-\d|\b[0-9a-f]{7,40}\b|:[a-z]\w*:|\$")


class RenderedMarkdown(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.text, self.prose, self.headings, self._open_tags = set(), "", "", [], []

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self._open_tags.append(tag)

    def handle_endtag(self, tag):
        self._open_tags.pop()

    def handle_comment(self, data):
        self.tags.add("comment")

    def handle_data(self, data):
        self.text += data
        self.prose += " " if "code" in self._open_tags else data
        if self._open_tags in (["h1"], ["h2"]):
            self.headings.append(data)

    def find_autolinks(self):
        return _AUTOLINK_PATTERN.findall(self.prose)


def render_markdown(markdown):
    page = RenderedMarkdown()
    page.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))
    page.close()
    return page

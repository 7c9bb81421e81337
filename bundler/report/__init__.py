"""Render a bundle for a terminal, as Markdown and as HTML."""

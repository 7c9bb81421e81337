"""View models that all renderers share. Their text is not escaped."""

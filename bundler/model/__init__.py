"""The pydantic models of a bundle."""

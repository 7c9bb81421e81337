"""The models that Pi lists offline: its built-in catalog and its cache in models-store.json."""

import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from bundler.model.config import ModelSource
from bundler.pi.config.credentials import KEY_VARIABLES
from bundler.pi.json_values import as_list, as_object
from bundler.pi.jsonfile import read_object, read_text
from bundler.pi.layout import Layout

# These providers list their models at run time, so no local file is authoritative.
_LISTED_BY_SERVER = ("llama.cpp", "radius")


class CatalogModel(Struct, frozen=True):
    """A model definition and the file type that it comes from."""

    source: ModelSource
    fields: dict[str, Any]


class ModelCatalog:
    """Lazy reader of the installed Pi's model catalog and model cache."""

    def __init__(self, layout: Layout) -> None:
        self._directory = find_catalog_directory(layout)
        self._providers: set[str] | None = None
        if self._directory and os.path.isdir(self._directory):
            self._providers = {name.removesuffix(".json") for name in os.listdir(self._directory)}
        self._cache_file = layout.agent_dir / "models-store.json"

    def is_built_in(self, provider: str) -> bool:
        """Whether Pi defines `provider` without models.json or an extension."""
        return provider in _LISTED_BY_SERVER or provider in (
            KEY_VARIABLES if self._providers is None else self._providers
        )

    def is_complete(self, provider: str) -> bool:
        """Whether `get_models` returns every built-in model of `provider`."""
        return provider not in _LISTED_BY_SERVER and (self._providers is not None or not self.is_built_in(provider))

    def needs_refresh(self, provider: str) -> bool:
        """Whether the models of `provider` come only from its server, and none is cached."""
        return provider in _LISTED_BY_SERVER and not self.get_models(provider)

    @cached_property
    def chat_apis(self) -> list[str]:
        """The values of `api` that the installed Pi implements. Empty if they are unknown."""
        declarations = read_text(self._directory.parents[1] / "types.d.ts") if self._directory else ""
        union = re.search(r"type KnownApi = ([^;]*)", declarations)
        return re.findall(r'"([\w-]+)"', union[1]) if union else []

    @cached_property
    def _cache(self) -> dict[str, Any]:
        return read_object(self._cache_file)

    def list_published_model_ids(self) -> list[str]:
        """Return the cached model ids that come from Pi's public catalog, which may be newer than the installed one."""
        providers = (name for name in self._cache if self.is_built_in(name) and name not in _LISTED_BY_SERVER)
        caches = (as_object(self._cache[name]).get("models") for name in providers)
        return [model_id for models in caches for model_id in index_models_by_id(models, "cache")]

    def get_models(self, provider: str) -> dict[str, CatalogModel]:
        """Return the chat models of `provider` by id. A cached model overrides a built-in one."""
        is_shipped = provider in (self._providers or ())
        by_api = read_object(self._directory / f"{provider}.json") if self._directory and is_shipped else {}
        shipped = [model for models in by_api.values() for model in as_object(models).values()]
        cached = as_object(self._cache.get(provider)).get("models")
        return index_models_by_id(shipped, "catalog") | index_models_by_id(cached, "cache")


def find_catalog_directory(layout: Layout) -> Path | None:
    """Return the directory of the model catalog of the Pi in `layout`, which old versions do not have."""
    library = layout.installation.find_dependency("pi-ai") if layout.installation else None
    return library / "dist" / "providers" / "data" if library else None


def index_models_by_id(models: object, source: ModelSource) -> dict[str, CatalogModel]:
    """Return the chat models in the JSON array `models` by id, labelled with `source`."""
    chat_models = (model for model in map(as_object, as_list(models)) if model.get("type", "chat") == "chat")
    return {model["id"]: CatalogModel(source, model) for model in chat_models if isinstance(model.get("id"), str)}

"""Choosing the embedding model from the settings: lexical, local or a provider's."""

import math
import zlib
from functools import cache, partial
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings

from course_utils.models.endpoint import embedding_endpoint
from course_utils.models.terms import terms
from course_utils.settings import setting
from memory_kit.errors import CourseError
from memory_kit.translation import tr
from memory_kit.urls import masked
from memory_kit.words import foreignness, pieces

MINILM = "Xenova/all-MiniLM-L6-v2"
_MINILM_NAMES = (
    MINILM.lower(),
    "all-minilm-l6-v2",
    "sentence-transformers/all-minilm-l6-v2",
)
_WORDS_SHARE = 0.75


class SizedEmbeddings(Embeddings):
    """LangChain embeddings that know their `model` name and `dims`, the length of a vector."""

    model: str
    dims: int

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def __repr__(self) -> str:
        return f"{type(self).__name__}(model={self.model!r}, dims={self.dims})"


class LexicalEmbeddings(SizedEmbeddings):
    """Texts are near when they share words. It knows no meanings, and needs no download."""

    model = "lexical"
    dims = 1024

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        # A zero vector has no direction, so a text with no terms counts as the empty term.
        return [_hashed(terms(text) or [""], self.dims) for text in texts]


class LocalEmbeddings(SizedEmbeddings):
    """A real embedding model, run on this machine by fastembed."""

    def __init__(self, name: str) -> None:
        self.model = name
        self._engine = _engine(name)
        self.dims = self._engine.embedding_size

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [vector.tolist() for vector in self._engine.embed(texts)]


class DefaultEmbeddings(LocalEmbeddings):
    """MiniLM, which reads only English. Text in another script is matched by its words instead."""

    stored_as = MINILM  # To recall it is the same model, since English gets the same vectors.

    def __init__(self) -> None:
        super().__init__(MINILM)
        self.model = "local"

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(map(self._with_words, texts, super().embed_documents(texts)))

    def _with_words(self, text: str, meaning: list[float]) -> list[float]:
        if not (share := _WORDS_SHARE * foreignness(text)):
            return meaning
        words = _hashed(pieces(text), self.dims, signed=True)
        return _unit([(1 - share) * a + share * b for a, b in zip(meaning, words, strict=True)])


class ProviderEmbeddings(SizedEmbeddings):
    """A provider's embedding model. Building it makes one small call, to learn `dims`."""

    def __init__(self, name: str) -> None:
        endpoint = embedding_endpoint(name)
        from langchain_openai import OpenAIEmbeddings

        from course_utils.models.failures import explained
        from course_utils.models.wire import client_options

        self.model = name
        self._client = OpenAIEmbeddings(
            model=endpoint.model,
            # The check would download a tokenizer, and send token ids that only OpenAI reads.
            check_embedding_ctx_length=False,
            chunk_size=100 if endpoint.preset.native else 10,  # DashScope takes ten at a time.
            model_kwargs={"encoding_format": "float"},
            **client_options(endpoint),
        )
        self._explained = partial(explained, sources=endpoint.sources, key=endpoint.key)
        self.dims = len(self.embed_query("size"))

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        try:
            return self._client.embed_documents(texts)
        except Exception as error:
            raise self._explained(error) from None


def get_embeddings(name: str | None = None) -> SizedEmbeddings:
    """The embedding model that your settings choose. Its `.dims` is the length of its vectors.

    `name` overrides EMBEDDING_MODEL. It is "local" for MiniLM (the default, a 90 MB download
    the first time), "lexical" for no download, another fastembed model, or "provider:model".
    """
    name = name or setting("EMBEDDING_MODEL") or "local"
    if name.lower() == "lexical":
        return LexicalEmbeddings()
    if name.lower() == "local":
        return DefaultEmbeddings()
    if ":" in name:
        return ProviderEmbeddings(name)
    return LocalEmbeddings(MINILM if name.lower() in _MINILM_NAMES else name)


def _hashed(terms: list[str], dims: int, signed: bool = False) -> list[float]:
    """A unit vector with a place for each term. Signs let terms that share a place cancel out."""
    vector = [0.0] * dims
    for term in terms:
        # Unlike hash(), a CRC is the same in every process, so stored vectors stay valid.
        code = zlib.crc32(term.encode(errors="replace"))
        vector[code % dims] += -1 if signed and code >> 31 else 1
    return _unit(vector)


def _unit(vector: list[float]) -> list[float]:
    length = math.hypot(*vector) or 1
    return [value / length for value in vector]


@cache
def _engine(name: str) -> Any:
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError as error:
        raise CourseError(
            tr(
                "fastembed is not installed, or does not load: set EMBEDDING_MODEL=lexical in"
                " .env, which needs no download."
            )
        ) from error

    if name == MINILM:
        TextEmbedding.add_custom_model(
            MINILM, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MINILM), dim=384
        )
    known = {entry["model"].lower(): entry for entry in TextEmbedding.list_supported_models()}
    if name.lower() not in known:
        raise CourseError(
            tr(
                "EMBEDDING_MODEL must be 'lexical', 'provider:model', or a name from"
                " fastembed.TextEmbedding.list_supported_models(); leave it unset for MiniLM."
            )
        )
    return TextEmbedding(name, specific_model_path=_download(known[name.lower()]))


def _download(entry: dict[str, Any]) -> str:
    """The model's folder in the Hugging Face cache. Only a missing file causes a connection."""
    # fastembed's own download goes to a temporary folder, and ignores an HF_ENDPOINT in .env.
    from huggingface_hub import constants, snapshot_download

    if setting("HF_ENDPOINT"):
        constants.HF_HUB_DISABLE_XET = True  # hf_xet would fetch the weights from its own hosts.
    repo = entry["sources"]["hf"]
    files = [entry["model_file"], *entry["additional_files"], "config.json", "tokenizer.json"]
    fetch = partial(
        snapshot_download,
        repo,
        allow_patterns=[*files, "tokenizer_config.json", "special_tokens_map.json"],
        endpoint=setting("HF_ENDPOINT"),
    )
    # A folder can exist and still lack a file, after an interrupted download.
    cause = tr("a file is missing there")
    for offline in (True, False):
        try:
            folder = str(fetch(local_files_only=offline))
            if all(Path(folder, file).is_file() for file in files):
                return folder
        except Exception as error:
            # The hub reports a failed connection as a missing file, with the reason behind it.
            root = error.__cause__ or error
            said = masked(str(root).strip().partition("\n")[0])[:200]
            cause = cause if offline else f"{type(root).__name__}: {said}"
    raise CourseError(
        tr(
            "Could not download {repo} from Hugging Face ({cause}): set HF_ENDPOINT to a mirror"
            " that you can reach, or set EMBEDDING_MODEL=lexical in .env, which needs no download.",
            repo=repo,
            cause=cause,
        )
    )

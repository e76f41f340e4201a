"""Embedding each text once, however many strategies and budgets ask for it."""

from time import perf_counter

import numpy as np
from langchain_core.embeddings import Embeddings
from tqdm import tqdm

from memory_kit.recall import Scores
from memory_kit.translation import tr

_BATCH = 32


class EmbeddingCache(Embeddings):
    """`seconds` is the time spent in the model, which the strategies' own times leave out."""

    def __init__(self, embeddings: Embeddings) -> None:
        self.embeddings = embeddings
        self.vectors: dict[str, Scores] = {}
        self.seconds = 0.0

    def matrix(self, texts: list[str]) -> Scores:
        """A row for each text, in an eighth of the memory that lists of floats would take."""
        start = perf_counter()
        # A batch is padded to its longest text, so texts of like length go together.
        new = sorted((text for text in dict.fromkeys(texts) if text not in self.vectors), key=len)
        if new:
            with tqdm(
                desc=tr("Embedding"), total=len(new), unit="text", leave=False, delay=1
            ) as bar:
                for first in range(0, len(new), _BATCH):
                    batch = new[first : first + _BATCH]
                    vectors = np.array(self.embeddings.embed_documents(batch), "f4")
                    self.vectors.update(zip(batch, vectors, strict=True))
                    bar.update(len(batch))
            self.seconds += perf_counter() - start
        return np.array([self.vectors[text] for text in texts])

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [row.tolist() for row in self.matrix(texts)]

    def embed_query(self, text: str) -> list[float]:
        # The course's embedding models treat a query as any other text.
        return self.embed_documents([text])[0]

"""Finds the passages that are relevant to a question, by the cosine similarity of their embeddings."""

import hashlib
import json
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from fleet.core.atomic_write import replace_atomically
from fleet.core.cache import get_cache_directory
from fleet.core.errors import FleetError, suggest_names
from fleet.siting.knowledge.documents import GENERAL_INDUSTRY, list_documents, read_passages
from fleet.siting.results import DocumentSearchResult, Passage, PassageHit
from fleet.siting.vocabulary import find_trade, load_trade_words

SAMPLE_DOCUMENTS = Path(__file__).parent / "sample"


class DocumentRetriever:
    """Searches the documents at `path`. The encoder is loaded by the first search."""

    def __init__(self, path: Path, encoder_name: str, min_similarity: float) -> None:
        self._root = path if path.is_dir() else path.parent
        self._encoder_name, self._min_similarity = encoder_name, min_similarity
        self._paths_by_industry = list_documents(path)

    def search_passages(self, question: str, industry: str | None, max_count: int) -> DocumentSearchResult:
        """Return the best passages from one industry's documents and from the general ones.

        `industry` defaults to the one that `question` names. If there is none, all documents are searched.

        Raises:
            FleetError: `industry` is unknown, or a document or the encoder cannot be read.
        """
        industries = self._paths_by_industry
        selected = industry if industry in industries else self.find_industry(industry or question)
        if industry and not selected:
            raise FleetError(f"unknown industry {industry!r}; {suggest_names(industry, industries)}")
        question_vector, hits = self.encode_texts([question])[0], list[PassageHit]()
        for name, paths in industries.items():
            for path in paths if selected is None or name in (selected, GENERAL_INDUSTRY) else ():
                if passages := read_passages(path, path.relative_to(self._root).as_posix()):
                    similarities = self._load_vectors(passages) @ question_vector
                    hits += map(PassageHit, passages, similarities.tolist())
        hits = sorted(hits, key=lambda hit: -hit.similarity)[:max_count]
        return DocumentSearchResult(selected, [hit for hit in hits if hit.similarity >= self._min_similarity])

    def find_industry(self, text: str) -> str | None:
        """Return the industry that `text` names, if any.

        A trade without documents also counts, so that a bakery's question does not get a bank's answer.
        """
        industries = [name for name in self._paths_by_industry if name != GENERAL_INDUSTRY]
        trades = [synonyms[0] for synonyms in load_trade_words()["synonyms"]]
        return find_trade(text, industries) or find_trade(text, trades if industries else ())

    @cached_property
    def encode_texts(self) -> Callable[[Sequence[str]], np.ndarray]:
        """The function that embeds texts as unit vectors."""
        from fleet.siting.knowledge.encoder import SentenceEncoder  # PyTorch is optional and slow to import.

        return SentenceEncoder(self._encoder_name).encode_texts

    def _load_vectors(self, passages: list[Passage]) -> np.ndarray:
        """Return the passages' embeddings. They are cached by content, so only changes are embedded again."""
        texts = [passage.text for passage in passages]
        digest = hashlib.sha256(json.dumps([self._encoder_name, texts]).encode()).hexdigest()
        cache_path = get_cache_directory("passages") / f"{digest[:32]}.npy"
        if not cache_path.exists():
            with replace_atomically(cache_path) as temporary_path:
                np.save(temporary_path, self.encode_texts(texts))
        return np.load(cache_path)

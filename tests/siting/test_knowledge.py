"""Document splitting, retrieval and the sentence encoder."""

import subprocess
import sys
import zlib

import numpy as np
import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from fleet.core.errors import FleetError
from fleet.siting.knowledge.documents import PASSAGE_BYTES, read_passages
from fleet.siting.knowledge.retriever import DocumentRetriever
from fleet.siting.tool_result import SitingResult

DOCUMENTS = {
    "咖啡/a.md": "# Rent\nthe rent is low",
    "bank/b.txt": "the rent is high",
    "c.txt": "the tax is due",
}


def write_pdf(path, *page_texts):
    def build_dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = PdfWriter()
    for text in page_texts:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        stream.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        font = build_dictionary(
            Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
        )
        page[NameObject("/Resources")] = build_dictionary(Font=build_dictionary(F1=font))
        page.replace_contents(stream)
    writer.write(path)


@pytest.fixture
def encoded_texts():
    """Every text that the `retriever` fixture has embedded."""
    return []


@pytest.fixture
def retriever(tmp_path, monkeypatch, encoded_texts):
    """A retriever of DOCUMENTS whose encoder is a hashed bag of words."""
    monkeypatch.setenv("FLEET_CACHE", str(tmp_path / "cache"))
    for name, text in DOCUMENTS.items():
        (path := tmp_path / "documents" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8-sig")

    def encode_bags_of_words(texts):
        encoded_texts.extend(texts)
        hashes = [[zlib.crc32(word.encode()) % 997 for word in text.split()] for text in texts]
        counts = np.array([np.bincount(row, minlength=997) for row in hashes])
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    retriever = DocumentRetriever(tmp_path / "documents", "bag", min_similarity=0.55)
    retriever.encode_texts = encode_bags_of_words
    return retriever


def search_passages(retriever, question):
    return retriever.search_passages(question, industry=None, max_count=3)


@pytest.mark.parametrize(
    ("question", "expected_sources"),
    [
        ("the cafe rent is", ["咖啡/a.md"]),
        ("the 银行 rent is", ["bank/b.txt"]),
        ("the rent is", ["bank/b.txt", "咖啡/a.md", "c.txt"]),
        ("the bank tax is", ["c.txt"]),
        ("the hotel rent is", []),
    ],
)
def test_search_uses_industry_that_question_names(retriever, question, expected_sources):
    assert [hit.passage.source for hit in search_passages(retriever, question).hits] == expected_sources


def test_search_text_cites_passages_or_reports_none(retriever):
    text = SitingResult("search", search_passages(retriever, "the cafe rent is")).format_text()
    assert "[1] the rent is low (咖啡/a.md, Rent)" in text
    text = SitingResult("search", search_passages(retriever, "football")).format_text()
    assert text == "Nothing relevant was found in the documents."


def test_search_embeds_only_changed_documents(retriever, encoded_texts, tmp_path):
    search_passages(retriever, "rent")
    encoded_texts.clear()
    (tmp_path / "documents/c.txt").write_text("no tax")
    search_passages(retriever, "rent")
    assert encoded_texts == ["rent", "no tax"]


@pytest.mark.parametrize(
    "text", ["It costs 1.5 yuan. " * 200, "租金很高，位置很好。" * 200, "word " * 900, "长" * 2000]
)
def test_read_passages_keeps_all_text_and_bounds_size(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, "utf-8")
    passages = [passage.text for passage in read_passages(tmp_path / "a.txt", "a")]
    assert "".join(passages).replace(" ", "") == text.replace(" ", "")
    assert max(len(passage.encode()) for passage in passages) <= 2.5 * PASSAGE_BYTES


def test_read_passages_labels_pdf_pages(tmp_path):
    write_pdf(tmp_path / "a.pdf", "Rents rose.", "Wages fell.")
    passages = [(passage.section, passage.text) for passage in read_passages(tmp_path / "a.pdf", "a")]
    assert passages == [("p. 1", "Rents rose."), ("p. 2", "Wages fell.")]


def test_read_passages_rejects_unreadable_documents(tmp_path):
    write_pdf(tmp_path / "scan.pdf", "")
    (tmp_path / "cut.pdf").write_bytes(b"%PDF-1.4 cut")
    (tmp_path / "gbk.txt").write_text("租金", "gbk")
    for name, message in {"scan.pdf": "OCR", "cut.pdf": "cannot read", "gbk.txt": "not UTF-8"}.items():
        with pytest.raises(FleetError, match=message):
            read_passages(tmp_path / name, name)


def test_assistant_does_not_import_torch_before_search():
    program = "import sys, fleet.siting.assistant.react_loop; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.slow
def test_encoder_gives_released_vectors_and_matches_across_languages(tools):
    vectors = tools.retriever.encode_texts(["Where should I open a cafe?", "药店的租金不宜超过销售额的8%。"])
    expected = [[0.05323, -0.09549, -0.00135, 0.1397], [0.00673, 0.01221, 0.01904, -0.02309]]
    np.testing.assert_allclose(vectors[:, :4], expected, atol=2e-5)
    assert "15%" in search_passages(tools.retriever, "咖啡店的租金应该占多少？").hits[0].passage.text
    assert search_passages(tools.retriever, "咖啡豆从哪里进口？").hits == []

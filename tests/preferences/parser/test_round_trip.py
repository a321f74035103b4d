"""Property test: a rendered rule parses back to the same rule and fine, or is refused."""

from random import Random

import pytest

from tests.preferences.parser.sentence_renderer import SentenceRenderer

SENTENCE_COUNT = 1500
MIN_PARSED_SHARE = 0.85


@pytest.mark.parametrize("is_english", [False, True], ids=["chinese", "english"])
def test_rendered_rule_is_parsed_back_or_refused(parse_preferences, is_english):
    renderer = SentenceRenderer(Random(15), is_english)
    sentences = [renderer.render_sentence() for _ in range(SENTENCE_COUNT)]
    preferences = parse_preferences(*(sentence.text for sentence in sentences), unreadable="ignore")
    parsed_count, misread_texts = 0, []
    for sentence, preference in zip(sentences, preferences, strict=True):
        if (actual := preference.parsed).rules:
            parsed_count += 1
            expected = (sentence.rule,), sentence.fine_yuan, sentence.cap_yuan, sentence.period_caps
            if (actual.rules, actual.fine_yuan, actual.cap_yuan, actual.period_caps) != expected:
                misread_texts.append(sentence.text)
    assert misread_texts == []
    assert parsed_count >= MIN_PARSED_SHARE * sum(sentence.rule is not None for sentence in sentences)

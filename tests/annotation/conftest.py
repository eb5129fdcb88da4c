import pytest

from cudr.causality.annotation import annotate

PROMPTS = {"de": "Lea faszinierte Tim,", "en": "Mary fascinated John,"}


@pytest.fixture
def label():
    """Annotate one continuation of a prompt whose subject is the woman."""

    def run(language, connective, continuation, **cells):
        subject, _, object_ = PROMPTS[language].rstrip(",").split()
        row = {
            "connective": connective,
            "subject": subject,
            "object": object_,
            "subject_gender": "f",
            "prompt": f"{PROMPTS[language]} {connective}".strip(),
            "continuation": continuation,
        }
        return annotate([row | cells], language)[0]

    return run

"""Count a batch of a host's rows, of which any one may be unusable. Runs in a worker."""

from sqlnb.errors import InputError
from sqlnb.learn.tally import Tally
from sqlnb.lessons import Counts
from sqlnb.settings import Settings
from sqlnb.store import documents
from sqlnb.text.example import Example


def count_rows(
    examples: list[Example], settings: Settings, source: str
) -> tuple[Tally, dict[str, str]]:
    """The lessons of those that have tokens, and by id why some could not be counted."""
    try:
        tokenized = list(settings.tokenizer.tokens_of_many([each.text for each in examples]))
        tally, lessons, counts = Tally(), documents.Counted(), Counts()
        for example, tokens in zip(examples, tokenized, strict=True):
            tally.add(example, tokens, settings, source, 1)
            if lesson := tally.lessons.popitem()[1]:
                lessons[source, str(example.id)] = lesson
                counts.add(lesson.labels, tokens, 1)
        tally.lessons, lessons.counts = lessons, counts
        return tally, {}
    except InputError as error:
        if len(examples) == 1:
            return Tally(), {str(examples[0].id): str(error)}
    half = len(examples) // 2
    first, problems = count_rows(examples[:half], settings, source)
    second, more = count_rows(examples[half:], settings, source)
    first.lessons = dict(first.lessons)  # without the sum, which a merge would leave behind
    return first.merge(second), problems | more

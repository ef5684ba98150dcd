"""The sentence that says why there is no answer."""

import sqlnb
from sqlnb.cli.views import no_answer


def test_a_tie_is_not_blamed_on_a_threshold():
    nb = sqlnb.Classifier(":memory:", tokenizer="words")
    nb.train_many([("my parcel", "delivery"), ("my card", "billing")])
    assert no_answer(nb.classify("my")) == "No answer: 'billing' and 'delivery' are equally likely."
    assert "'delivery' leads with 0." in no_answer(nb.classify("parcel", min_probability=1))

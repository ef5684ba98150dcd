"""Ties, off-topic text, and both with a base."""

import pytest
from made_up import fit_of, prose, routed, with_ids
from support import BASE, corpus

import sqlnb

TRAINING = list(corpus(400, words=30))
STRANGE = "w3 w6 w9 w12 and then a lot of talk about quite other things"


def reasons(nb, text, **options):
    """By the GROUP BY, and in a batch."""
    many = nb.classify_many([text] * 20, **options)
    return {nb.classify(text, **options).reason, *(answer.reason for answer in many)}


def test_an_exact_tie_is_no_answer(nb):
    nb.train_many([({"both": 1, "pills": 1}, "spam"), ({"both": 1, "lunch": 1}, "ham")])
    for tied in ({"both": 1}, {"pills": 1, "lunch": 1}):
        assert reasons(nb, tied) == reasons(nb, tied, min_probability=0) == {"unsure"}
    assert nb.evaluate([({"both": 1}, "ham")]).coverage == 0


def test_an_unfamiliar_text_is_off_topic_only_under_a_threshold(nb):
    nb.train_many(with_ids(TRAINING))
    assert nb.classify(STRANGE).probability > 0.9
    assert reasons(nb, STRANGE) == {None}
    assert reasons(nb, STRANGE, min_probability=0.6) == {"off_topic"}
    nb.calibrate(precision=0.9)
    assert reasons(nb, STRANGE) == {"off_topic"}
    assert reasons(nb, STRANGE, min_probability=0) == reasons(nb, "w3 w6 w9 w12") == {None}
    one_new_word = " ".join(f"w{n}" for n in range(0, 30, 3)) + " please"
    assert reasons(nb, one_new_word) == {None}  # though it knows all words of its own texts
    assert nb.classify(STRANGE).labels == []


def test_the_floor_costs_few_of_a_models_own_answers_and_the_figures_include_it():
    nb, fresh = sqlnb.Classifier(":memory:"), prose(800, 2)
    nb.train_many(prose(800, 1))
    answers = list(nb.classify_many((text for text, _ in fresh), min_probability=0.6))
    assert 0 < sum(answer.reason == "off_topic" for answer in answers) < 0.04 * len(fresh)
    (row,) = (row for row in nb.evaluate(fresh).thresholds if row.probability == 0.6)
    assert row.answers == sum(answer.label is not None for answer in answers)


@pytest.fixture
def tenant(sqlite):
    sqlnb.Classifier(sqlite, "starter").train_many(TRAINING, precision=0.9)
    return sqlnb.Classifier(sqlite, "acme", base="starter")


@pytest.mark.parametrize("own", [0, 30, 250])
def test_a_model_with_a_base_is_measured_as_it_answers(tenant, own):
    tenant.train_many(corpus(own, seed=1, words=30))
    fresh = [*corpus(300, seed=2, words=30), (STRANGE, "label0")]
    found = tenant.evaluate([(text, label.upper()) for text, label in fresh], ignore_case=True)
    assert (found.coverage, found.precision) == pytest.approx(routed(tenant, fresh))
    assert reasons(tenant, STRANGE) == {"off_topic"}


def test_a_text_that_only_the_young_model_knows_is_on_topic(tenant):
    tenant.train_many(BASE * 90)
    assert tenant.classify("cheap pills", min_probability=0.5).label == "spam"


def test_a_threshold_is_for_the_mixed_probabilities(tenant):
    tenant.train_many(with_ids(corpus(20, seed=1, words=30)), precision=0.95)
    assert reasons(tenant, "w3 w6 w9 w12") == reasons(tenant, STRANGE) == {"unsure"}
    tenant.train_many(with_ids(corpus(200, seed=3, words=30), 20))
    found = tenant.evaluate()
    assert found.precision >= 0.95
    passing = [row for row in found.thresholds if row.probability >= fit_of(tenant)["threshold"]]
    assert found.coverage >= passing[0].coverage
    assert found.coverage == pytest.approx(tenant.calibrate(precision=0.95).coverage)

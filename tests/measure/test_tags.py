import random

import numpy as np
import pytest
from made_up import with_ids, word
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer
from support import tagged

import sqlnb
from sqlnb.measure.thresholds import Answer, best_f1


def noisy(size, seed):
    """Each has words of its own, and one tag in seven is lost or made up."""
    rng = random.Random(seed)
    return [
        (
            " ".join([text, *(word(rng.randrange(5000)) for _ in range(3))]),
            [tag for tag in "abcd" if (tag in tags) != (rng.random() < 0.15)],
        )
        for text, tags in tagged(size, seed=seed)
    ]


TRAINING, FRESH = noisy(400, 1), noisy(400, 2)


@pytest.fixture(params=["balanced", "adaptive"])
def trained(request):
    nb = sqlnb.Classifier(":memory:", method=request.param, multilabel=True)
    nb.train_many(with_ids(TRAINING))
    return nb


def test_the_figures_are_scikit_learns(trained):
    found, binarizer = trained.evaluate(FRESH, mistakes=None), MultiLabelBinarizer()
    true = binarizer.fit_transform(tags for _, tags in FRESH)
    said = binarizer.transform(p.labels for p in trained.classify_many(t for t, _ in FRESH))
    assert (found.micro_f1, found.macro_f1, found.accuracy, found.precision) == pytest.approx(
        (
            metrics.f1_score(true, said, average="micro"),
            metrics.f1_score(true, said, average="macro"),
            metrics.accuracy_score(true, said),
            metrics.precision_score(true, said, average="micro"),
        )
    )
    wrong = {(m.index, "abcd".index(m.label or m.predicted)) for m in found.mistakes}
    assert wrong == set(map(tuple, np.argwhere(true != said).tolist()))
    assert all(
        bool(m.label) == true[m.index, "abcd".index(m.label or m.predicted)] for m in found.mistakes
    )


def test_learned_documents_give_honest_figures_and_a_precision(trained):
    truth = trained.evaluate(FRESH).micro_f1
    assert trained.evaluate().micro_f1 == pytest.approx(truth, abs=0.05)
    assert trained.evaluate(TRAINING).micro_f1 == pytest.approx(truth, abs=0.05)
    trained.calibrate(precision=0.75)
    assert trained.evaluate(FRESH).precision > 0.72


def test_the_usual_threshold_stays_where_no_other_is_better():
    answers = [Answer(0.97, True, 1), Answer(0.05, False, 1)] * 50
    assert best_f1(answers, 50) == 0.5


def test_rare_tags_get_a_lower_threshold_that_finds_more_of_them():
    def seldom_given(seed):
        rng = random.Random(seed)
        return [(t, [x for x in tags if rng.random() < 0.4]) for t, tags in tagged(500, seed=seed)]

    (nb := sqlnb.Classifier(":memory:", multilabel=True)).train_many(seldom_given(1))
    usual = nb.evaluate(seldom_given(2), min_probability=0.5)
    assert nb.evaluate(seldom_given(2)).micro_f1 > usual.micro_f1 + 0.05


def test_out_of_reach_is_unsure_and_not_a_document_without_tags():
    (nb := sqlnb.Classifier(":memory:", multilabel=True)).train_many(TRAINING, precision=0.99)
    answer = nb.classify("ax ay az")
    assert (answer.labels, answer.reason) == ([], "unsure")


def test_cross_validation():
    found = sqlnb.cross_validate(TRAINING, 2, multilabel=True, methods=["balanced", "adaptive"])
    assert all(0.6 < each.micro_f1 < 0.9 and each.documents == 400 for each in found.values())
    with pytest.raises(sqlnb.InputError, match="multilabel"):
        sqlnb.cross_validate(TRAINING)
    with pytest.raises(sqlnb.InputError, match="multilabel"):
        sqlnb.cross_validate(TRAINING, multilabel=True, methods=["laplace"])

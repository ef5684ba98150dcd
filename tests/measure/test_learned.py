"""Figures and fits from documents that the model has learned."""

import asyncio

import pytest
from made_up import fit_of, prose, routed, with_ids
from sqlalchemy.ext.asyncio import create_async_engine
from support import async_url, corpus, statements_on

import sqlnb
from sqlnb.learn import training
from sqlnb.measure.held_out import HeldOut
from sqlnb.measure.sample import Trial

TRAINING, FRESH = prose(600, 1), prose(600, 2)


def trained(examples, **options):
    (nb := sqlnb.Classifier(":memory:", **options)).train_many(examples)
    return nb


def accuracy_of_classify(nb, examples):
    answered, right = routed(nb, examples)
    return answered * right


def test_stored_documents_score_as_if_forgotten_and_nothing_is_written(engine):
    sqlnb.upgrade(engine)
    nb, twin, examples = sqlnb.Classifier(engine), trained([]), with_ids(TRAINING[:40])
    for model in (nb, twin):
        model.train_many(examples, source="table", weight=2)
    with statements_on(engine) as seen:
        found = nb.evaluate(mistakes=None)
    assert not [s for s in seen if s.split()[0] in ("INSERT", "UPDATE", "DELETE")]
    expected = {}
    for text, label, id in examples:
        twin.forget(id, source="table")
        if (answer := twin.classify(text)).label not in (label, None):
            expected["table", str(id), answer.label] = answer.probability
        twin.train(text, label, id=id, source="table", weight=2)
    assert {(m.source, m.id, m.predicted): m.probability for m in found.mistakes} == pytest.approx(
        expected
    )
    assert (found.documents, found.unlearned) == (40, 40)
    assert set(found.mistakes[0].text.split()) == set(
        examples[int(found.mistakes[0].id)][0].split()
    )


@pytest.mark.parametrize("method", ["balanced", "adaptive"])
@pytest.mark.parametrize("examples", [TRAINING, with_ids(TRAINING)], ids=["", "ids"])
def test_a_learned_file_gives_honest_figures(method, examples):
    nb = trained(examples, method=method)
    found, truth = nb.evaluate(TRAINING), accuracy_of_classify(nb, FRESH)
    assert accuracy_of_classify(nb, TRAINING) > truth + 0.2
    assert found.accuracy == pytest.approx(truth, abs=0.06)
    assert found.unlearned == len(TRAINING)
    assert nb.calibrate(TRAINING, precision=0.85).unlearned == len(TRAINING)
    assert routed(nb, FRESH)[1] > 0.83


def test_no_figure_comes_from_a_document_whose_steps_are_in_the_weights():
    meaningless = with_ids(prose(400, 3, bias=0))
    nb = trained(meaningless, method="adaptive")
    assert nb.evaluate().accuracy == pytest.approx(1 / 3, abs=0.07)
    # Its steps are on common tokens too, which taking its counts out would leave as they are.
    mappings = [(dict.fromkeys(text.split(), 1), x) for text, x in corpus(300, words=90, length=30)]
    shuffled = [(tokens, mappings[n - 1][1], n) for n, (tokens, _) in enumerate(mappings)]
    assert trained(shuffled, method="adaptive").evaluate().accuracy < 0.4


def test_a_file_that_is_half_learned_or_was_learned_with_a_weight():
    (nb := trained([])).train_many(TRAINING, weight=3)
    found = nb.evaluate(FRESH[:300] + TRAINING[:300])
    assert 300 <= found.unlearned < 330
    assert found.accuracy == pytest.approx(accuracy_of_classify(nb, FRESH), abs=0.06)
    assert f"{found.unlearned} of these documents" in found.remark()


def test_calibrating_suspects_a_small_learned_part():
    assert trained(TRAINING).calibrate(FRESH[:510] + TRAINING[:90]).unlearned >= 90


def test_an_id_gives_away_even_one_learned_document_and_its_old_label():
    nb = trained(with_ids(TRAINING[:100]))
    (text, _), new = TRAINING[0], FRESH[0]
    found = nb.evaluate([(text, "mended", 0), (*new, 1)])
    nb.forget(0)
    assert found.unlearned == 1
    assert [m.probability for m in found.mistakes if m.id == "0"] == [
        pytest.approx(nb.classify(text).probability)
    ]


@pytest.mark.parametrize(
    ("learned", "new"),
    [
        (TRAINING, FRESH + TRAINING[:40]),  # a few repeats, as real messages have
        *(
            (list(corpus(size, seed=size, words=words)), list(corpus(500, words=words)))
            for size in (30, 60, 300)
            for words in (60, 400)  # so few that the model holds the counts of most new documents
        ),
    ],
)
def test_a_new_file_is_measured_exactly_as_it_is_classified(learned, new):
    nb = trained(learned)
    found = nb.evaluate(new)
    assert (found.unlearned, found.remark()) == (0, None)
    assert found.accuracy == pytest.approx(accuracy_of_classify(nb, new))


def test_calibrating_on_the_stored_documents_is_kept_up(nb):
    training.train_many(nb.model, with_ids(TRAINING[:400]), "", 1)
    found = nb.calibrate(precision=0.85)
    assert (found.documents, found.unlearned) == (400, 400)
    assert found.coverage == pytest.approx(nb.evaluate().coverage)
    nb.train_many(with_ids(TRAINING[400:], 400))
    assert (fit_of(nb)["documents"], fit_of(nb)["precision"]) == (600, 0.85)
    assert routed(nb, FRESH)[1] > 0.83


def test_calibrating_again_keeps_the_precision_unless_told_otherwise():
    (nb := trained([])).train_many(with_ids(TRAINING[:300]), precision=0.8)
    assert 0 < nb.calibrate().threshold < 1
    training.train_many(nb.model, with_ids(prose(300, 3, bias=0)), "", 1)
    assert (nb.calibrate().coverage, routed(nb, FRESH)[0], fit_of(nb)["precision"]) == (0, 0, 0.8)
    assert nb.calibrate(precision=0).threshold == 0


@pytest.mark.parametrize(
    ("tokenizer", "size", "seed", "length", "labels"),
    [("standard", 30, 64, 4, 2), ("pairs", 400, 400, 25, 5)],
)
def test_luck_is_not_taken_for_learning(tokenizer, size, seed, length, labels):
    kind = {"words": 30, "length": length, "labels": labels}
    nb = trained(corpus(size, seed=seed, **kind), tokenizer=tokenizer)
    assert nb.calibrate(corpus(600, seed=1, **kind)).unlearned == 0


def test_few_words_are_not_taken_for_documents_learned_twice():
    examples = list(corpus(200, seed=200))
    trials = [Trial.of_example(example, weight=1) for example in examples]
    assert HeldOut(trained(examples).model, trials).surplus() == 0


def test_what_cannot_be_measured_is_refused():
    nb = trained(TRAINING[:150])
    for work in (nb.evaluate, nb.calibrate):
        with pytest.raises(sqlnb.InputError, match="stores no documents"):
            work()
        with pytest.raises(sqlnb.InputError, match="Expected a list"):
            work("a text")
    with pytest.raises(sqlnb.InputError, match="share no label"):
        nb.calibrate([(text, label.upper()) for text, label in FRESH])
    training.train_many(nb.model, with_ids(e for e in FRESH if e[1] == "label0"), "", 1)
    with pytest.raises(sqlnb.InputError, match="lack many of its labels"):
        nb.calibrate()
    assert fit_of(nb) is None
    with pytest.raises(sqlnb.ModelError, match="no model"):
        trained([]).evaluate(FRESH)


def test_the_async_classifier_needs_no_examples_either(db):
    async def main():
        engine = create_async_engine(async_url(db, "asyncpg"))
        nb = sqlnb.AsyncClassifier(engine)
        await nb.upgrade()
        await nb.train_many(with_ids(TRAINING[:200]), precision=0.6)
        found = await nb.evaluate(), await nb.calibrate(precision=0.6)
        await engine.dispose()
        return found

    evaluation, calibration = asyncio.run(main())
    assert 0 < evaluation.coverage == pytest.approx(calibration.coverage)

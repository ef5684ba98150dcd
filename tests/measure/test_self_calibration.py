import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from made_up import fit_of, prose, routed, with_ids
from support import execute, stored

import sqlnb
from sqlnb.learn import training
from sqlnb.measure import self_calibration
from sqlnb.measure.sample import Limit, Sample
from sqlnb.store import sampling

TRAINING, FRESH = prose(800, 1), prose(800, 2)


@pytest.fixture
def memory():
    return sqlnb.Classifier(":memory:")


@pytest.mark.parametrize("examples", [TRAINING[:400], with_ids(TRAINING[:400])], ids=["", "ids"])
def test_training_mends_the_probabilities_and_nothing_else(db, examples):
    fitted, plain = sqlnb.Classifier(db), sqlnb.Classifier(db, "plain")
    fitted.train_many(examples, weight=30)  # which makes the usual probabilities overconfident
    training.train_many(plain.model, examples, "", 30)
    assert stored(db) == stored(db, "plain")
    assert fitted.classify(FRESH[0][0]).scores == pytest.approx(plain.classify(FRESH[0][0]).scores)
    after, before = fitted.evaluate(FRESH), plain.evaluate(FRESH)
    assert (after.accuracy, after.coverage) == (before.accuracy, before.coverage)
    assert after.calibration_error < 0.07 < before.calibration_error


def test_a_model_fits_itself_at_200_documents_and_when_it_doubles_or_halves(memory):
    examples, seen = with_ids(TRAINING), []
    for start, end in [(0, 199), (199, 200), (200, 399), (399, 400)]:
        memory.train_many(examples[start:end])
        seen.append((fit_of(memory) or {}).get("documents"))
    memory.forget(*range(250))
    self_calibration.keep_up(memory.model)
    assert [*seen, fit_of(memory)["documents"]] == [None, 200, 200, 400, 150]


@pytest.mark.parametrize("method", ["laplace", "adaptive"])
def test_any_method_takes_a_precision_and_the_textbook_ones_wait_for_it(method):
    nb = sqlnb.Classifier(":memory:", method=method)
    nb.train_many(with_ids(TRAINING))
    assert (fit_of(nb, method) is None) == (method == "laplace")
    nb.train_many([], precision=0.75)
    answered, right = routed(nb, FRESH)
    assert 0.1 < answered < 0.95
    assert right > 0.73


def test_a_precision_is_kept_on_new_documents(nb):
    nb.train_many(TRAINING, precision=0.9)
    answered, right = routed(nb, FRESH)
    assert answered > 0.1
    assert right > 0.88


@pytest.mark.parametrize("again", [TRAINING, with_ids(TRAINING)], ids=["", "ids"])
def test_learning_a_file_twice_does_not_flatter_the_fit(memory, again):
    memory.train_many(TRAINING)
    memory.train_many(again, precision=0.9)
    assert routed(memory, FRESH)[1] > 0.88


def test_a_model_is_unsure_until_its_precision_is_in_reach(memory):
    examples = with_ids(prose(400, 3, bias=0.6))
    memory.train_many(examples[:30], precision=0.9)
    assert memory.classify(examples[0][0]).reason == "unsure"
    assert memory.classify(examples[0][0], min_probability=0.5).label
    for text, label, id in examples[30:]:
        memory.train(text, label, id=id)
    answered, right = routed(memory, prose(400, 4, bias=0.6))
    assert answered > 0.5
    assert right > 0.88


def test_out_of_reach_is_unsure_even_at_a_probability_of_one():
    nb = sqlnb.Classifier(":memory:", method="laplace")
    nb.train_many([({"pills": 99}, "spam"), ({"lunch": 99}, "ham")], precision=0.9)
    answer = nb.classify({"pills": 99})
    assert (answer.probability, answer.reason) == (1, "unsure")


def test_a_precision_that_falls_out_of_reach_stops_the_answers(memory):
    memory.train_many(with_ids(prose(200, 3, bias=0.6)), precision=0.95)
    assert routed(memory, FRESH)[0]
    memory.train_many(with_ids(prose(200, 4, bias=0)))  # the same ids, and labels that mean nothing
    assert routed(memory, FRESH)[0] == 0


def test_a_model_that_stays_one_size_is_fitted_again_as_its_documents_expire(nb):
    examples, factors = with_ids(TRAINING), []
    nb.train_many(examples[:200])
    for start in (200, 300, 400):
        factors.append(fit_of(nb)["factor"])
        nb.forget(*range(start - 200, start - 100))
        nb.train_many(examples[start : start + 100])
        nb.train_many(examples[start : start + 100])  # which changes nothing
    assert factors[0] == factors[1] != factors[2] == fit_of(nb)["factor"]


def test_a_precision_outlives_a_new_method_a_replacement_and_an_export(memory):
    memory.train_many(with_ids(TRAINING[:400]), precision=0.8)
    memory.train_many(with_ids(FRESH[:400]), replace=True)
    memory.set_method("laplace")
    assert 0 < fit_of(memory, "laplace")["threshold"] < 1
    memory.export(file := io.BytesIO())
    (copy := sqlnb.Classifier(":memory:")).import_(file)
    assert copy.info().calibration == memory.info().calibration
    memory.train_many([], precision=0)
    assert fit_of(memory, "laplace")["threshold"] == 0


@pytest.mark.parametrize("wrong", [{"floor": 2}, {"documents": -1}, {"pool": "x"}, {"other": 1}])
def test_an_export_with_an_impossible_fit_is_refused(memory, wrong):
    memory.train_many(TRAINING[:5])
    memory.export(file := io.BytesIO())
    header, rest = file.getvalue().split(b"\n", 1)
    header = json.dumps(json.loads(header) | {"calibration": {"balanced": wrong}}).encode()
    with pytest.raises(sqlnb.InputError):
        memory.import_(io.BytesIO(header + b"\n" + rest), replace=True)


def test_a_precision_of_one_is_refused_before_anything_is_learned(memory):
    with pytest.raises(sqlnb.InputError, match="Ask for less"):
        memory.train_many(TRAINING, precision=1)
    assert memory.labels() == {}


def test_a_fit_that_the_user_made_on_a_file_is_kept(sqlite):
    nb, examples = sqlnb.Classifier(sqlite), with_ids(TRAINING)
    nb.train_many(examples[:100])
    nb.calibrate(FRESH[:300])
    made = fit_of(nb)
    nb.train_many(examples[100:300])
    assert fit_of(nb) == made
    old = {"factor": 1.5, "exponent": 0.1, "threshold": 0.6}  # as 1.0.0 stored one
    execute(sqlite, "UPDATE sqlnb_models SET calibration = :c", c=json.dumps({"balanced": old}))
    nb.train_many(examples[300:700])
    assert fit_of(nb) == old
    nb.train_many(examples[700:], precision=0.9)  # which asks for a threshold, and for no more
    assert (fit_of(nb)["factor"], fit_of(nb)["precision"]) == (1.5, 0.9)
    assert routed(nb, FRESH)[1] > 0.88


def test_documents_that_do_not_stand_for_the_model_give_no_fit(memory):
    for label in ("label0", "label1", "label2"):
        memory.train_many(example for example in TRAINING if example[1] == label)
    assert fit_of(memory) is None
    memory.train_many(FRESH[:200])
    assert fit_of(memory)["documents"] == 1000


def test_a_few_documents_do_not_replace_a_fit_that_rests_on_many(memory):
    memory.train_many(TRAINING, precision=0.9)
    before = fit_of(memory)
    for start in range(0, 400, 100):
        memory.train_many(FRESH[start : start + 100])
    assert fit_of(memory) == before


def test_case_workers_and_repeated_ids_leave_the_fit_as_it_is():
    def fit(examples, **options):
        (nb := sqlnb.Classifier(":memory:")).train_many(examples, **options)
        return pytest.approx(fit_of(nb))

    some = TRAINING[:300]
    shouted = [(text, x.upper() if n % 3 == 0 else x) for n, (text, x) in enumerate(some)]
    with ThreadPoolExecutor(2) as executor:
        assert fit(iter(shouted), ignore_case=True, executor=executor).expected == fit(some)
    mistaken = [(text, "label0", id) for text, _, id in with_ids(some)]
    assert fit(mistaken + with_ids(some)).expected == fit(with_ids(some))


def test_dask_fits_to_a_sample_of_all_its_parts(memory):
    import dask
    import dask.bag

    from sqlnb.dask import train

    by_label = dask.bag.from_sequence(sorted(TRAINING, key=lambda e: e[1]), npartitions=10)
    with dask.config.set(scheduler="synchronous"):
        train(memory, by_label, precision=0.9)
    assert fit_of(memory)["pool"] == len(TRAINING)
    assert routed(memory, FRESH)[1] > 0.88


def test_a_fit_rolls_back_with_the_hosts_transaction(engine):
    sqlnb.upgrade(engine)
    with engine.connect() as connection:
        (nb := sqlnb.Classifier(connection)).train_many(with_ids(TRAINING[:200]))
        assert fit_of(nb)
        connection.rollback()
    assert sqlnb.models(engine) == []


def test_a_fit_made_meanwhile_is_not_overwritten(sqlite):
    other, engine = sqlnb.Classifier(sqlite), sa.create_engine(sqlite)
    training.train_many(other.model, with_ids(TRAINING[:200]), "", 1)
    made = []

    @sa.event.listens_for(engine, "before_cursor_execute")
    def calibrate_first(_connection, _cursor, statement, *_):
        if "row_number" in statement:  # the sample is being drawn, and no lock may be held
            made.append(other.calibrate(FRESH[:100]))

    self_calibration.keep_up(sqlnb.Classifier(engine).model)
    engine.dispose()
    assert (fit_of(other)["factor"], fit_of(other)["automatic"]) == (made[0].factor, False)


def test_a_fit_that_fails_does_not_pass_for_a_training_that_failed(sqlite, caplog):
    sqlnb.Classifier(sqlite, "tags").train_many(TRAINING[:5])
    (nb := sqlnb.Classifier(sqlite, base="tags")).train_many(TRAINING[:5])
    # From here on, the base's answers cannot be mixed with its own.
    sqlnb.Classifier(sqlite, "tags", multilabel=True).train_many(TRAINING[:5], replace=True)
    assert nb.train_many(TRAINING[:200]).learned == 200
    assert "multilabel" in caplog.text
    with pytest.raises(sqlnb.ModelError, match="do not repeat"):
        nb.train_many(TRAINING[200:400], precision=0.8)


def test_numpy_is_not_loaded_while_nothing_is_due():
    script = """import sqlnb, sys
nb = sqlnb.Classifier(":memory:")
nb.train_many([("pills", "spam", 1), ("lunch", "ham")], precision=0.9)
nb.train("offer", "spam", id=2)
assert nb.classify("pills").reason == "unsure" and "numpy" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_sample_is_bounded_and_fair_to_every_part_of_its_streams():
    merged = Sample(Limit(300, 10**9))
    for seed, size in enumerate([9000, 1000]):
        sample, examples = Sample(merged.limit, seed), [(str(n), str(seed)) for n in range(size)]
        assert [example[0] for example in sample.tap(examples)] == [text for text, _ in examples]
        merged.merge(sample)
    trials = merged.trials()
    assert len(trials) == 300
    assert 15 < sum(trial.labels == ("1",) for trial in trials) < 45
    assert 90 < sum(int(trial.document) >= 4500 for trial in trials) < 180
    long = Sample(Limit(1000, 250_000))
    list(long.tap([("x" * 1000, "a")] * 2000))
    assert 250 <= len(long.trials()) <= 251


def test_stored_documents_are_drawn_evenly_whatever_their_order(nb):
    training.train_many(nb.model, [("x", "ab"[n % 2], f"{n:04}") for n in range(1000)], "", 1)
    with nb.model.inspecting() as (store, row):
        drawn = [int(id) for _, (_, id) in sampling.lottery(store, row, 100)]
    assert len(set(drawn)) == 100
    assert 45 <= sum(n % 2 for n in drawn) <= 55
    assert 45 <= sum(n < 500 for n in drawn) <= 55

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import BASE, corpus, engine_of, execute, stored

import sqlnb

MIXED = [(*example, n) if n % 2 else example for n, example in enumerate(corpus(120))]


def exported(nb):
    nb.export(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("new", ["fresh", "label1"])
def test_ids_forget_exactly_after_a_rename(nb, db, new):
    nb.train_many(MIXED)
    nb.rename_label("label0", new)
    nb.forget(*range(120))
    left = [(text, new if label == "label0" else label) for text, label in MIXED[::2]]
    sqlnb.Classifier(db, "twin").train_many(left)
    assert stored(db) == stored(db, "twin")


def test_a_dropped_label_vanishes(nb, db):
    nb.train_many(MIXED)
    nb.drop_label("label0")
    sqlnb.Classifier(db, "twin").train_many(e for e in MIXED if e[1] != "label0")
    assert stored(db) == stored(db, "twin")


def test_info_and_models(db):
    (base := sqlnb.Classifier(db, tokenizer="pairs")).train_many(BASE)
    base.set_method("laplace")
    info = base.info()
    assert (info.labels, info.vocabulary, info.counts, info.warning) == (
        {"ham": 1, "spam": 1},
        12,
        12,
        None,
    )
    assert [tuple(vars(m).values()) for m in sqlnb.models(db)] == [
        ("default", "pairs", "laplace", 2, 2, 12)
    ]
    with pytest.raises(sqlnb.ModelError, match=r"no model 'typo' in \S+$"):
        sqlnb.Classifier(db, "typo").info()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE sqlnb_counts SET count = count + 1 WHERE token = 'w1'", "tokens; there are"),
        ("UPDATE sqlnb_counts SET count = 0 WHERE token = 'w1'", "has the count 0"),
        ("DELETE FROM sqlnb_counts WHERE by_id > 0", "has no count"),
        ("UPDATE sqlnb_models SET vocabulary = 5", "stated as 5"),
        ("UPDATE sqlnb_labels SET documents = 0", "states 0 documents"),
        ("DELETE FROM sqlnb_labels WHERE name = 'label0'", "does not exist"),
        ("DELETE FROM sqlnb_documents WHERE id = '1'", "the stored documents hold"),
        ("UPDATE sqlnb_documents SET tokens = '{' WHERE id = '1'", "unreadable"),
    ],
)
def test_check_names_the_damage(db, damage, message):
    nb = sqlnb.Classifier(db, tokenizer="pairs")
    nb.train_many(MIXED[:12])
    nb.train("w1", "label0")
    assert nb.check() == []
    execute(db, damage)
    assert any(message in difference for difference in nb.check())


def test_a_model_moves_between_the_databases_unchanged(sqlite, postgres, tmp_path):
    first = sqlnb.Classifier(sqlite, method="laplace")
    first.train_many(MIXED)
    first.train("é 👍", "label0", id="é", weight=2, source="s", date="2020-02-03T04:05:06.7")
    first.calibrate(corpus(300, seed=1), precision=0.9)
    first.export(tmp_path / "model.jsonl.gz")
    second = sqlnb.Classifier(postgres)
    second.import_(tmp_path / "model.jsonl.gz")
    assert exported(second) == exported(first)
    assert second.classify("w1 w2").probabilities == pytest.approx(
        first.classify("w1 w2").probabilities
    )
    assert (
        first.forget(*range(60), before="2021-01-01")
        == second.forget(*range(60), before="2021-01-01")
        == 31
    )
    assert stored(sqlite) == stored(postgres)


def test_two_merged_halves_equal_the_whole(nb, db, tmp_path):
    for half in (MIXED[:50], MIXED[50:]):
        with sqlnb.Classifier(":memory:") as part:
            part.train_many(half)
            part.export(tmp_path / "half")
        nb.import_(tmp_path / "half", merge=True)
    sqlnb.Classifier(db, "twin").train_many(MIXED)
    assert stored(db) == stored(db, "twin")


def test_clashes_are_refused_whole(nb, db, tmp_path):
    nb.train_many(MIXED)
    nb.export(tmp_path / "same")
    words = sqlnb.Classifier(":memory:", tokenizer="words")
    words.train_many(BASE)
    words.export(tmp_path / "words")
    before = stored(db)
    for name, merge, message in (
        ("same", False, "exists"),
        ("same", True, "same ids"),
        ("words", True, "tokenizer"),
    ):
        with pytest.raises(sqlnb.ModelError, match=message):
            nb.import_(tmp_path / name, merge=merge)
        assert stored(db) == before


@pytest.fixture(scope="module")
def lines():
    with sqlnb.Classifier(":memory:") as nb:
        nb.train_many([*BASE, ("hello", "ham", 1)])
        return exported(nb).splitlines(keepends=True)


def test_a_truncated_export_is_refused_and_makes_no_database(lines, tmp_path):
    whole = b"".join(lines)
    for content in (
        *(whole[:end] for end in range(0, len(whole) - 1, 37)),
        b"".join(lines[:4] + lines[5:]),
    ):
        (tmp_path / "cut").write_bytes(content)
        with pytest.raises(sqlnb.InputError):
            sqlnb.Classifier(tmp_path / "new.db").import_(tmp_path / "cut")
    assert not (tmp_path / "new.db").exists()


def test_an_export_with_more_documents_than_tokens_is_refused(lines, tmp_path):
    (tmp_path / "file").write_bytes(b"".join(lines).replace(b'"documents":1', b'"documents":999'))
    with pytest.raises(sqlnb.InputError, match="altered"):
        sqlnb.Classifier(":memory:").import_(tmp_path / "file")


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["ham", "", "ratio"]), inner)
    ),
    max_leaves=3,
)


@settings(max_examples=150)
@given(st.data(), junk)
def test_a_tampered_export_is_refused_or_gives_a_sound_model(lines, tmp_path, data, value):
    records = list(map(json.loads, lines))
    record = data.draw(st.sampled_from(records[:4] + records[-2:]))
    record[data.draw(st.sampled_from(sorted(record)))] = value
    (tmp_path / "file").write_text("\n".join(map(json.dumps, records)))
    with sqlnb.Classifier(":memory:") as nb:
        try:
            nb.import_(tmp_path / "file")
        except sqlnb.Error:
            assert nb.classify("cheap").reason == "untrained"
        else:
            assert nb.check() == []


def test_a_mongoexport_of_the_classic_collection(nb, tmp_path):
    (tmp_path / "mongo.json").write_text(
        '{"_id": "bico", "categ": {"galo": 1, "ornitorrinco": 1.0}, "total": 2}\n'
        '{"_id": "asa", "categ": {"galo": {"$numberLong": "2"}, "gato": 0}, "total": 2}\n'
    )
    nb.import_(tmp_path / "mongo.json")
    assert (nb.info().tokenizer, nb.info().method, nb.check()) == ("words", "ratio", [])
    expected = {"galo": -0.693147181, "ornitorrinco": -176.744879732}
    assert nb.classify("bico asa asa").scores == pytest.approx(expected, abs=1e-8)


def test_an_export_never_overwrites_the_database(tmp_path):
    nb = sqlnb.Classifier(tmp_path / "my.db")
    nb.train_many(BASE)
    with pytest.raises(sqlnb.InputError, match="database itself"):
        nb.export(tmp_path / "my.db")


def test_a_mongoexport_may_be_one_array(nb):
    nb.import_(
        io.BytesIO(
            b'[{"_id": "bico", "categ": {"galo": 1}}, {"_id": "rabo", "categ": {"gato": 1}}]'
        )
    )
    assert nb.classify("bico").label == "galo"


def test_dropping_a_missing_model_names_no_other(base, db):
    missing = sqlnb.Classifier(db, "missing")
    with pytest.raises(sqlnb.ModelError) as raised:
        missing.drop()
    assert "default" not in str(raised.value)
    missing.drop(missing_ok=True)
    assert [model.name for model in sqlnb.models(db)] == ["default"]


def test_a_change_during_a_borrowed_read_is_noticed(postgres):
    (nb := sqlnb.Classifier(postgres)).train_many(BASE)

    class Interrupting(io.BytesIO):
        def write(self, line):
            nb.train("meanwhile", "spam")
            return super().write(line)

    with (
        engine_of(postgres).connect() as connection,
        pytest.raises(sqlnb.BusyError, match="changed while it was read"),
    ):
        sqlnb.Classifier(connection).export(Interrupting())


def test_dates_are_read_under_any_date_style(postgres):
    execute(postgres, f"ALTER DATABASE {postgres.rpartition('/')[2]} SET DateStyle = 'SQL, DMY'")
    nb = sqlnb.Classifier(postgres)
    nb.train("text", "label", id=1, date="2020-02-03T04:05")
    assert b'"2020-02-03T04:05:00+00:00"' in exported(nb)
    assert (nb.forget(before="2020-02-03"), nb.forget(before="2020-03-02")) == (0, 1)


@pytest.mark.parametrize("file", [io.StringIO("{}"), None, b"{}"])
def test_what_is_no_binary_file_is_refused(file):
    (nb := sqlnb.Classifier(":memory:")).train("some words", "label")
    for call in (nb.export, nb.import_):
        with pytest.raises(sqlnb.InputError, match="binary"):
            call(file)

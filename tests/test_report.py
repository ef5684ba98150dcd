import pytest
from browser import chromium, fits, phone  # noqa: F401
from support import BASE, corpus
from typer.testing import CliRunner

import sqlnb
from sqlnb.cli import app
from sqlnb.report import write_report

HOSTILE = '"><script>$title</script>'


@pytest.fixture
def show(phone, tmp_path):  # noqa: F811
    def opened(evaluation=None, **options):
        if evaluation:
            write_report(evaluation, tmp_path / "r.html", **options)
        phone.goto((tmp_path / "r.html").as_uri())
        return phone

    return opened


def rows(page, section):
    found = page.locator(f"#{section} tr:has(td):visible")
    return [[" ".join(cell.split()) for cell in row.split("\t")] for row in found.all_inner_texts()]


def test_many_labels_fit_a_phone_and_their_confusions_can_be_read(show):
    examples = [
        (f"{text} https://example.com/{'x' * 200}", f"a_label_with_a_very_long_name_{label}")
        for text, label in corpus(600, labels=77, words=500)
    ]
    (found,) = sqlnb.cross_validate(examples, 2).values()
    page = show(found, title="t" * 80)
    assert fits(page)
    page.click("#confusions summary")
    assert fits(page)
    shown = [(true, said, int(n.split()[0])) for true, said, n in rows(page, "confusions")]
    assert shown == found.confusions()
    assert [n for *_, n in shown] == sorted((n for *_, n in shown), reverse=True)


def test_a_threshold_comes_with_its_option_its_counts_and_the_datas_name(show, tmp_path):
    (data := tmp_path / "tickets.tsv").write_text(
        "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in corpus(60)), "utf-8"
    )
    arguments = ["evaluate", str(data), "--folds", "3", "--report", str(tmp_path / "r.html")]
    assert CliRunner().invoke(app, arguments).exit_code == 0
    (found,) = sqlnb.cross_validate(corpus(60), 3).values()
    page = show()
    assert fits(page)
    assert "Measured on tickets.tsv." in page.inner_text("#about")
    assert any(0 < row.answers < 20 for row in found.thresholds)
    for row, (option, _, precision) in zip(found.thresholds, rows(page, "thresholds"), strict=True):
        said = f"{row.precision:.1%}" if row.answers >= 20 else "too few"
        assert option == f"--min-probability {row.probability:g}"
        assert precision == f"{said} {row.right} of {row.answers}"


@pytest.mark.parametrize("multilabel", [False, True])
def test_a_report_is_self_contained_and_escapes_users_text(tmp_path, multilabel):
    nb = sqlnb.Classifier(":memory:", multilabel=multilabel)
    nb.train_many(BASE)
    found = nb.evaluate([*BASE, (f"cheap {HOSTILE}", HOSTILE, HOSTILE), ("", "ham")])
    write_report(found, tmp_path / "r.html", HOSTILE, data=HOSTILE)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert (page.count("<svg"), page.count("<script"), page.count(" src=")) == (2, 0, 0)
    assert "cheap &quot;&gt;&lt;script&gt;$title" in page


def test_a_model_that_answers_nothing_has_a_report_too(show):
    (nb := sqlnb.Classifier(":memory:")).train("pills", "spam")
    assert "There are none." in show(nb.evaluate(BASE)).inner_text("#mistakes")

"""Results as people read them."""

from sqlnb.classifier import Classifier
from sqlnb.cli.terminal import bar, counted, safe, table
from sqlnb.manage.summary import Info
from sqlnb.predict.confidence import OUT_OF_REACH, Fit, stored_fit
from sqlnb.predict.explanation import Explanation, TellingToken
from sqlnb.predict.prediction import Prediction

_REASONS = {
    "untrained": "the model has learned nothing",
    "one_label": "the model knows only one label",
    "no_known_tokens": "the model knows none of these words",
    "off_topic": "the text is unlike those that the model has learned",
}


def is_held_back(nb: Classifier) -> bool:
    """Whether the model answers nothing, as the precision asked of it is not yet in reach."""
    row = nb.model.find()
    fit = stored_fit(row.calibration, nb.model.setup_of(row).method) if row else Fit()
    return fit.threshold == OUT_OF_REACH


def no_answer(prediction: Prediction, held_back: bool = False) -> str:
    if prediction.reason != "unsure":
        return f"No answer: {_REASONS[prediction.reason or 'untrained']}."
    (first, best), *others = prediction.probabilities.items()
    if others and others[0][1] == best:
        return f"No answer: {first!r} and {others[0][0]!r} are equally likely."
    why = "but the precision is not yet in reach" if held_back else "which is below the threshold"
    return (
        f"No answer: {first!r} leads with {best:.3f}, {why}. "
        "See `sqlnb info`, or set --min-probability."
    )


def explanation(found: Explanation, top: int, held_back: bool) -> None:
    answer = found.prediction
    given = ", ".join(f"{label} ({answer.probabilities[label]:.1%})" for label in answer.labels)
    print(safe(given or (no_answer(answer, held_back) if answer.reason else "None of the labels.")))
    if found.base is None:
        _parts(found, top)
        return
    print(f"\nThis model, which counts for {1 - found.base_share:.0%}:")
    _parts(found, top)
    print(f"\nIts base, which counts for {found.base_share:.0%}:")
    _parts(found.base, top)


def _parts(found: Explanation, top: int) -> None:
    """Each token's part in the leading scores."""
    labels = found.labels
    if labels and labels[0].tokens:
        is_contest = len(labels) > 1 and not found.multilabel
        rival = labels[1].tokens if is_contest else {}
        margins = {token: part - rival.get(token, 0) for token, part in labels[0].tokens.items()}
        ranked = sorted(margins, key=lambda token: -abs(margins[token]))
        shown, others = sorted(ranked[:top], key=lambda token: -margins[token]), ranked[top:]
        longest = abs(margins[ranked[0]]) or 1

        def row(name: str, parts: list[float], lean: tuple[str, str] = ("", "")) -> list[object]:
            return [name, *(f"{part:.2f}" for part in parts), lean]

        def lean(margin: float) -> tuple[str, str]:
            sign, colour = ("+", "green") if margin >= 0 else ("-", "red")
            return f"{sign} {bar(margin / longest, 14)}", colour

        rows = [row(t, [label.tokens[t] for label in labels], lean(margins[t])) for t in shown]
        if others:
            rest = [sum(label.tokens[token] for token in others) for label in labels]
            rows.append(row(f"({len(others):,} more)", rest))
        rows.append(row("(prior)", [label.prior for label in labels]))
        rows.append(row("(score)", [label.score for label in labels]))
        if (chances := found.prediction.probabilities) and found.base is None:
            rows.append(["(probability)", *(f"{chances[x.label]:.1%}" for x in labels), ""])
        print()
        last = "first against second" if is_contest else "for or against the first"
        table(["token", *(f">{label.label}" for label in labels), last], rows)
    elif not labels:
        print("It has learned nothing yet.")
    if found.unknown:
        more = " ..." if len(found.unknown) > top else ""
        print(safe(f"Never seen: {' '.join(found.unknown[:top])}{more}"))


def telling(tokens: list[TellingToken]) -> None:
    rows = ([t.token, t.count, f"{t.share:.0%}", (bar(t.share), "green")] for t in tokens)
    table(["token", ">count", ">share", ""], rows)


def info(found: Info) -> None:
    fits = [_fit(method, stored_fit(found.calibration, method)) for method in found.calibration]
    facts = {
        "model": found.name,
        "tokenizer": found.tokenizer,
        "method": found.method,
        "calibrated": "; ".join(fits) or "no",
        "documents": f"{found.documents:,} ({found.documents_by_id:,} with an id)",
        "vocabulary": counted(found.vocabulary, "token"),
        "size": f"{counted(found.counts, 'count')}, about {found.bytes / 1e6:,.2f} MB of data",
        "updated": found.updated_at,
    }
    extras = {
        "labels": "any number a document" if found.multilabel else "",
        "fields": ", ".join(found.fields),
        "base": found.base,
        "pending": found.pending and f"{counted(found.pending, 'change')} not learned yet",
    }
    table(["", ""], [*facts.items(), *(fact for fact in extras.items() if fact[1])])
    print()
    labels(found.labels)


def _fit(method: str, fit: Fit) -> str:
    parts = [f"{method}, on {'its own documents' if fit.automatic else 'a file'}"]
    if fit.precision:
        parts.append(f"precision {fit.precision:g}")
    if fit.threshold:
        is_reached = fit.threshold != OUT_OF_REACH
        parts.append(f"threshold {fit.threshold:.3f}" if is_reached else "not yet in reach")
    return ", ".join(parts)


def labels(documents: dict[str, int]) -> None:
    most = max(documents.values(), default=1)
    rows = ([name, n, (bar(n / most), "blue")] for name, n in documents.items())
    table(["label", ">documents", ""], rows)

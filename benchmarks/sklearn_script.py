"""What one would write instead of the sqlnb command: train FILE, classify TEXT or label FILE."""

import gzip
import json
import pickle
import sys
from pathlib import Path


def main(model: str, action: str, argument: str, output: str = "") -> None:
    if action == "classify":
        print(pickle.loads(Path(model).read_bytes()).predict([argument])[0])
        return
    with gzip.open(argument) as lines:
        records = list(map(json.loads, lines))
    texts = [record["text"] for record in records]
    if action in ("train", "train-svm"):
        from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
        from sklearn.naive_bayes import MultinomialNB
        from sklearn.pipeline import make_pipeline

        pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
        if action == "train-svm":
            from sklearn.svm import LinearSVC

            weighted = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
            pipeline = make_pipeline(weighted, LinearSVC())
        Path(model).write_bytes(pickle.dumps(pipeline.fit(texts, [r["label"] for r in records])))
        return
    pipeline = pickle.loads(Path(model).read_bytes())
    score = getattr(pipeline, "predict_proba", None) or pipeline.decision_function
    scores = score(texts)
    if scores.ndim == 1:  # an SVM gives one column for two labels
        scores = scores[:, None] * [-1, 1]
    with Path(output).open("w") as file:
        for record, odds in zip(records, scores, strict=True):
            answer = {
                "predicted_label": pipeline.classes_[odds.argmax()],
                "probability": odds.max(),
            }
            print(json.dumps(record | answer), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])

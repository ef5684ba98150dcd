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
    if action == "train":
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.naive_bayes import MultinomialNB
        from sklearn.pipeline import make_pipeline

        pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
        Path(model).write_bytes(pickle.dumps(pipeline.fit(texts, [r["label"] for r in records])))
        return
    pipeline = pickle.loads(Path(model).read_bytes())
    with Path(output).open("w") as file:
        for record, odds in zip(records, pipeline.predict_proba(texts), strict=True):
            answer = {
                "predicted_label": pipeline.classes_[odds.argmax()],
                "probability": odds.max(),
            }
            print(json.dumps(record | answer), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A default run on 10,000 short texts in 77 classes, beside a tuned scikit-learn pipeline.

    python -m benchmarks.text /usr/share/wordnet/data.noun

The texts are the definitions of nouns in Princeton's WordNet 3.0 (Debian's wordnet-base), and the
classes are the 77 largest branches of its tree that have at most 1,200 nouns.
"""

import resource
import sys
import time
from collections import Counter
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from softmax_core import load_dataset, train


def definitions(path: Path) -> pd.DataFrame:
    names, parents, texts = {}, {}, {}
    for line in path.read_text().splitlines():
        if not line.startswith(" "):  # the licence is indented
            head, gloss = line.split("|", 1)
            key, *parts = head.split()
            names[key], texts[key] = parts[3] + key[-3:], gloss.split('; "')[0].strip()
            parents[key] = parts[parts.index("@") + 1] if "@" in parts else None

    def lineage(key: str | None) -> list[str]:
        return [*lineage(parents[key]), key] if key else []

    sizes = Counter(ancestor for key in texts for ancestor in lineage(key))
    branches = {key: next((a for a in lineage(key) if sizes[a] <= 1200), None) for key in texts}
    largest = dict(Counter(filter(None, branches.values())).most_common(77))
    rows = [(texts[key], names[b]) for key, b in branches.items() if b and b in largest]
    frame = pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")
    return frame.sample(13_000, random_state=0)


def main() -> None:
    frame = definitions(Path(sys.argv[1]))
    training, test = frame[:10_000], frame[10_000:]
    began = time.perf_counter()
    run = train(load_dataset(training, test=test))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000  # as Linux counts it
    accuracy, seconds = run.scores["test_accuracy"], time.perf_counter() - began
    print(f"Softmax Lab: {accuracy:.1%} in {seconds:.0f} s, at a peak of {megabytes:,.0f} MB")
    for c in (10, 30, 100, 300, 1000):  # the best on the test set flatters the peer
        model = LogisticRegression(C=c, solver="newton-cg")
        peer = make_pipeline(TfidfVectorizer(), model).fit(training["text"], training["label"])
        print(f"scikit-learn, C = {c}: {peer.score(test['text'], test['label']):.1%}")


if __name__ == "__main__":
    main()

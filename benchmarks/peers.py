"""The baseline systems. This module runs in their environment, and imports no newsprism code.

It reads one JSON job per line from standard input, and writes one JSON result per line.
"""

import json
import os
import resource
import sys
import time
from functools import cache
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["CI"] = "true"  # This turns OpenVINO's telemetry off.

import numpy as np
from sentence_transformers import SentenceTransformer

LABSE = "sentence-transformers/LaBSE"
PAPER_RADIUS = 1.037
PAPER_TIMEOUT_SECONDS = 45


@cache
def load_model(backend, exports):
    directory = Path(exports, backend)
    if backend != "torch" and not directory.exists():
        SentenceTransformer(LABSE, backend=backend).save(str(directory))
    return SentenceTransformer(LABSE if backend == "torch" else str(directory), backend=backend)


def time_embedding(job):
    """Return the embedding rate, and save the vectors to a file."""
    model, texts = load_model(job["backend"], job["exports"]), job["texts"]
    model.encode(texts[:8])
    started = time.perf_counter()
    vectors = model.encode(texts, batch_size=job["batch_size"])
    rate = len(texts) / (time.perf_counter() - started)
    np.save(job["vectors"], vectors)
    return {"rate": rate}


def time_bertopic(job):
    """Time batch BERTopic on the fastest backend's vectors, after a run that compiles UMAP."""
    from bertopic import BERTopic

    model, texts = load_model("openvino", job["exports"]), job["texts"]
    BERTopic(language="multilingual").fit(texts[:200], model.encode(texts[:200]))
    started = time.perf_counter()
    BERTopic(language="multilingual").fit(texts, model.encode(texts, batch_size=16))
    return {"rate": len(texts) / (time.perf_counter() - started)}


def time_paper_system(job):
    """Time the core paper's system, in a naive implementation without translation."""
    from keybert import KeyBERT
    from nltk.cluster import KMeansClusterer, euclidean_distance
    from sklearn.neural_network import MLPClassifier

    model, (texts, labels) = load_model("torch", job["exports"]), job["training"]
    vectors, labels = model.encode(texts), np.array(labels)
    gate = MLPClassifier(random_state=0).fit(vectors, labels == "")
    classifier = MLPClassifier(random_state=0).fit(vectors[labels != ""], labels[labels != ""])
    namer, stored, headlines, centroids = KeyBERT(model), [], [], []

    def label(text):
        vector = model.encode([text])
        if not gate.predict(vector)[0]:
            return classifier.predict_proba(vector)
        stored.append(vector[0])
        headlines.append(text)
        if any(euclidean_distance(vector[0], c) <= PAPER_RADIUS for c in centroids):
            return None
        means = KMeansClusterer(
            len(centroids) + 1, euclidean_distance, 25, avoid_empty_clusters=True
        )
        assignments = np.array(means.cluster(stored, assign_clusters=True))
        centroids[:] = means.means()
        documents = [" ".join(np.array(headlines)[assignments == n]) for n in set(assignments)]
        return namer.extract_keywords(documents, keyphrase_ngram_range=(1, 2), top_n=3)

    started, count = time.perf_counter(), 0
    for text in job["texts"]:
        label(text)
        count += 1
        if time.perf_counter() - started > PAPER_TIMEOUT_SECONDS:
            break
    return {"rate": count / (time.perf_counter() - started), "count": count}


TASKS = {"embed": time_embedding, "bertopic": time_bertopic, "paper": time_paper_system}

if __name__ == "__main__":
    results_file, sys.stdout = sys.stdout, sys.stderr
    for job in map(json.loads, sys.stdin):
        result = TASKS[job["task"]](job)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(json.dumps({**result, "megabytes": peak}), file=results_file, flush=True)

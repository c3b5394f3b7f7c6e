"""Measure predicted reach on a real day, or fit the weights that a new deployment starts with."""

import json

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.corpus import DiskCachedEncoder, create_parser, read_corpus_articles
from newsprism.app.wiring import create_wiring
from newsprism.core.events import Classified, TopicLabel, Verdict
from newsprism.encoding.articles import embed_articles
from newsprism.settings import Settings
from newsprism.storage.clusters import STORIES
from newsprism.storage.header import claim_encoder
from newsprism.tracker import reach_model
from tests.harness.streams import run_batches

FIT_DAY, TEST_DAY = "nov-09", "nov-11"


def track_day(data, day, encoder):
    """Return the stories that an article founded, except those that were merged away."""
    items = embed_articles(read_corpus_articles(data, "world-days", day), encoder, Settings())
    topics, verdict = [TopicLabel("news", "news", 1.0)], Verdict(0.0, "none")
    known = [Classified(item.article, item.embedding, verdict, "known", topics) for item in items]
    with create_wiring(Settings()) as wiring:
        database = wiring.open_state(create=True).database
        with database.write() as connection:
            claim_encoder(connection, encoder.profile)
        run_batches([wiring.create_tracker(writes=True)], known)
        with database.read() as connection:
            stories = STORIES.find_clusters(connection, STORIES.clusters.c.size > 0)
    return [story for story, _ in stories if story.reach_features]


def main():
    parser = create_parser(__doc__)
    parser.add_argument("--fit", action="store_true", help=f"fit the weights on {FIT_DAY}")
    options = parser.parse_args()
    day = FIT_DAY if options.fit else TEST_DAY
    stories = track_day(options.data, day, DiskCachedEncoder(options.encoder))
    outcomes = [story.emerged is not None for story in stories]
    scores = [story.reach for story in stories]
    if options.fit:
        features = np.array([story.reach_features for story in stories])
        model = LogisticRegression(fit_intercept=False, max_iter=1000).fit(features, outcomes)
        weights = model.coef_[0].round(3).tolist()
        reach_model.INITIAL_WEIGHTS_PATH.write_text(json.dumps(weights) + "\n")
        scores = model.decision_function(features)
    print(f"{day}: {sum(outcomes)} of {len(stories)} stories emerged")
    print(f"AUROC {roc_auc_score(outcomes, scores):.3f}")


if __name__ == "__main__":
    main()

"""Running the clusterer alone on precomputed vectors, and scoring clusters."""

from collections import Counter, defaultdict
from contextlib import contextmanager

from newsprism.app.wiring import create_wiring
from newsprism.clusterer.naming import Namer
from newsprism.clusterer.stage import Clusterer
from newsprism.core.events import Translated, Translation, Verdict
from newsprism.settings import Settings
from newsprism.storage.clusters import TOPICS
from newsprism.storage.header import claim_encoder

BATCH_SIZE = 256
VERDICT = Verdict(1.0, "none")
MIN_CLUSTER_SIZE = 5  # for purity and coverage


class FirstHeadlines:
    """A namer that returns each topic's first headline, for measurements that exclude naming."""

    def generate_names(self, topics):
        return [members[0].headline for members in topics]


@contextmanager
def open_clusterers(encoder, replicas=1, named=True):
    """Yield clusterers that share a new temporary state."""
    with create_wiring(Settings()) as wiring:
        state = wiring.open_state(create=True)
        with state.database.write() as connection:
            claim_encoder(connection, encoder.profile)
        namer = Namer(lambda: encoder) if named else FirstHeadlines()
        yield [Clusterer(state, namer, print, wiring.settings) for _ in range(replicas)]


def mark_as_new(items):
    return [Translated(item.article, item.embedding, VERDICT, Translation("off")) for item in items]


def run_batches(stages, events, batch=BATCH_SIZE):
    """Return all outputs, distributing the batches over `stages` round-robin."""
    outputs = []
    for index, start in enumerate(range(0, len(events), batch)):
        stage = stages[index % len(stages)]
        outputs += stage.process(events[start : start + batch])
        stage.acknowledge_published()
    return outputs


def discover_topics(items, encoder, replicas=1, batch=BATCH_SIZE, named=True):
    """Return the record of each article's discovered topic at the end of the stream."""
    keys = [item.article.key for item in items]
    with open_clusterers(encoder, replicas, named) as stages:
        run_batches(stages, items, batch)
        with stages[0].state.database.read() as connection:
            members = TOPICS.read_memberships(connection, keys)
            records = TOPICS.get(connection, {member.cluster for member in members.values()})
    return [records[members[key].cluster] for key in keys]


def compute_b_cubed(predicted, gold):
    """Return the B-cubed F1 of the `predicted` clusters against `gold`."""
    pair_counts = Counter(zip(predicted, gold, strict=True))
    predicted_sizes, gold_sizes = Counter(predicted), Counter(gold)
    precision = sum(
        count * count / predicted_sizes[cluster] for (cluster, _), count in pair_counts.items()
    ) / len(gold)
    recall = sum(
        count * count / gold_sizes[label] for (_, label), count in pair_counts.items()
    ) / len(gold)
    return 2 * precision * recall / (precision + recall)


def compute_purity_and_coverage(predicted, gold, skipped=0):
    """Return the purity and the coverage of the clusters of at least `MIN_CLUSTER_SIZE`.

    The first `skipped` articles count towards a cluster's size, but are not scored.
    """
    sizes, label_counts = Counter(predicted), defaultdict(Counter)
    for cluster, label in zip(predicted[skipped:], gold[skipped:], strict=True):
        if sizes[cluster] >= MIN_CLUSTER_SIZE:
            label_counts[cluster][label] += 1
    covered_count = sum(counts.total() for counts in label_counts.values())
    purity = sum(max(counts.values()) for counts in label_counts.values()) / covered_count
    return purity, covered_count / (len(predicted) - skipped)

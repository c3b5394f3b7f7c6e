"""Two clusterers in one process, on separate partitions, sharing one SQLite state."""

from collections import Counter
from dataclasses import replace

from newsprism.app.runners.kafka.serve import build_service_specs
from newsprism.app.runners.monitoring.stages import ProcessMetrics
from newsprism.app.runners.topology import NODES
from newsprism.app.wiring import Wiring
from newsprism.archive.rebuild import rebuild
from tests.app.runners.kafka.fakes import RunningServices
from tests.app.runners.kafka.headlines import make_reports
from tests.harness.consistency import read_published, read_stored_articles
from tests.harness.plain_client import wait_until


def test_two_clusterers_find_the_same_topics_as_one(kafka, plain_client, tmp_path):
    subjects = ("chess", "opera", "dinosaur")
    with Wiring(replace(kafka, state=tmp_path)) as wiring:
        specs = {
            spec.name: spec
            for spec in build_service_specs(
                [node.name for node in NODES], wiring, ProcessMetrics(1)
            )
        }
        with (
            RunningServices(kafka, *specs.values()) as first,
            RunningServices(kafka, specs["clusterer"]) as second,
        ):
            wait_until(lambda: 0 < first.get_metric("stage_partitions", "clusterer") < 3)
            for series in "ab":  # The second series must merge any duplicate topics.
                plain_client.send(
                    article for subject in subjects for article in make_reports(subject, 32, series)
                )
                wait_until(plain_client.is_drained)
        with wiring.state.database.read() as connection:
            exported = read_stored_articles(connection)

    assert all(
        services.get_metric("articles_in_total", "clusterer") > 30 for services in (first, second)
    )
    pair_counts = Counter(
        (article.id.split("-")[0][:-1], article.topics[0].id)
        for article in exported
        if article.status == "new"
    )
    assert sorted(subject for subject, _ in pair_counts) == sorted(subjects)
    assert len({topic for _, topic in pair_counts}) == 3
    rebuilt = rebuild(*read_published(plain_client))
    assert {article.key: article for article in rebuilt} == {
        article.key: article for article in exported
    }

from hypothesis import given, settings
from hypothesis import strategies as st

from newsprism.clustering.centring import Centring, LanguageMean
from newsprism.clustering.cluster import SAMPLE_SIZE, Cluster
from newsprism.clustering.member import Member
from tests.clustering.synthetic import PROFILE, ArticleFactory, as_new

MEMBERS = [
    Member.from_event(item)
    for item in as_new(ArticleFactory().create_unrelated(SAMPLE_SIZE + 30, body="Same text"))
]
DIRECTIONS = Centring(PROFILE.centre, lambda name: LanguageMean()).get_directions


def get_sums(cluster):
    vectors = cluster.terms, cluster.headline_terms
    terms = [(vector.weights, vector.norm_squared, vector.norm_sum) for vector in vectors]
    return cluster.total.tolist(), terms, cluster.time, cluster.spread, cluster.length


@settings(max_examples=5)
@given(st.permutations(MEMBERS))
def test_cluster_sums_are_bit_identical_for_any_arrival_order(members):
    cluster = Cluster(None, DIRECTIONS)
    for member in members:
        cluster.add_to_sample(member)
    expected_sample = sorted(MEMBERS, key=lambda member: member.key)[:SAMPLE_SIZE]
    assert get_sums(cluster) == get_sums(Cluster(None, DIRECTIONS, expected_sample))


def test_removing_a_member_restores_the_sums():
    cluster = Cluster(None, DIRECTIONS, MEMBERS[:5])
    cluster.remove_from_sample(MEMBERS[4].key)
    assert get_sums(cluster) == get_sums(Cluster(None, DIRECTIONS, MEMBERS[:4]))
    assert get_sums(cluster) != get_sums(Cluster(None, DIRECTIONS, MEMBERS[:5]))

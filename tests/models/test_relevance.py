import numpy as np

from newsprism.core.arrays import normalize_vectors
from newsprism.models.relevance import RelevanceClassifier


def test_story_is_excluded_by_two_rejections_but_not_by_one():
    # Articles of one story have a cosine of 0.6. The last article is unrelated.
    basis = np.eye(6, dtype=np.float32)
    vectors = normalize_vectors(np.vstack([basis[:4] + 1.5**0.5 * basis[4], basis[5]]))
    for accepted in (vectors[:0], vectors[4:]):
        one, two = (RelevanceClassifier.fit(accepted, vectors[:count]) for count in (1, 2))
        assert one.predict(vectors) == [False, True, True, True, True]
        assert two.predict(vectors) == [False, False, False, False, True]

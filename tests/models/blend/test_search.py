import numpy as np
import pytest

from cad_tasks.models.blend.search import SortedEdges

RANDOM = np.random.default_rng(0)
EDGES = {
    "none": [],
    "one": [0.0],
    "levels": [0.0, 1.0, 2.0],
    "wider in the tails": 130 + 20 * np.sinh(np.arange(-5, 5, 0.02)),
    "crowded": np.sort([*RANDOM.normal(5, 1e-9, 40), -1e15, 5.0, 5.0, 1e15]),
}


@pytest.mark.parametrize("finite", EDGES.values(), ids=EDGES)
def test_it_agrees_with_numpy_on_and_beside_every_edge(finite):
    edges = np.append(finite, np.inf)
    beside = [np.nextafter(edges, towards) for towards in (-np.inf, np.inf)]
    odd = [np.nan, -np.inf, -1e300, -0.0]
    values = np.concatenate([edges, *beside, odd, RANDOM.normal(100, 300, 5000)])

    assert SortedEdges(edges).search(values).tolist() == np.searchsorted(edges, values).tolist()

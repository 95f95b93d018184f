"""How many streams each node should hold. Every node works it out for itself, and all get the same."""

import heapq
from collections.abc import Mapping


def shares(streams: int, capacities: Mapping[str, int], tied: Mapping[str, int]) -> dict[str, int]:
    """Deal out the free `streams`, each to the node that it fills least. Streams that are `tied` to a node count."""
    dealt = dict.fromkeys(capacities, 0)
    heap = [((tied.get(node, 0) + 0.5) / capacity, node) for node, capacity in capacities.items()]
    heapq.heapify(heap)
    for _ in range(streams):
        if not heap or heap[0][0] > 1:
            break
        node = heap[0][1]
        dealt[node] += 1
        heapq.heapreplace(heap, ((tied.get(node, 0) + dealt[node] + 0.5) / capacities[node], node))
    return dealt

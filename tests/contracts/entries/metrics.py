import numpy as np

import suffuse as sf
from contracts.registry import Entry


def of_a_partition(metric):
    def call(graph, **options):
        return metric(graph, np.arange(graph.shape[0]) // 100, **options)

    return Entry("metrics", "graph", call, scale_free=np.asarray)


ENTRIES = [of_a_partition(sf.metrics.modularity), of_a_partition(sf.metrics.conductance)]

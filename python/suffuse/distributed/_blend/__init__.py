"""The passes over the graph that `label` needs; the choice of the blend is the local one."""

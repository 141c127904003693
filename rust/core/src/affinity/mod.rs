//! Graphs from features: kernels, neighbours and the graphs built on them.

//! Labels and values spread over a graph.

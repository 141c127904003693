"""How far the answers can be trusted: novelty, estimates, promises and explanations."""

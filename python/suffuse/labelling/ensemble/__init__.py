"""Cross-validates the candidates, and stacks them into an ensemble."""

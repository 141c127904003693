"""Labels from noisy sources: votes, class names, and a function that is asked on a budget."""

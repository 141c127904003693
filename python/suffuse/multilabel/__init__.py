"""Multi-label data: boosting with reuse, and the communities of labels that it shows."""

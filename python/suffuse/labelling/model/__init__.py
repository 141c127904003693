"""The fitted model: predictions for new rows, and its file."""

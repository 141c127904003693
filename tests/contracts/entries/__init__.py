"""One module per task, with `ENTRIES` and perhaps `TYPES`: public names that do no work."""

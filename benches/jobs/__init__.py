"""One module per task. Its `JOBS` maps each name to a function from `Settings` to a `Contest`."""

from jobs import affinity, propagate, rank, reading

JOBS = propagate.JOBS | affinity.JOBS | rank.JOBS | reading.JOBS

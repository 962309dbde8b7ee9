"""Timings beside the peers, in one run. ``make bench`` runs all, and ``make bench ARGS=fit`` one suite."""

"""Serving the dashboard: its set-up, its data folder and its jobs."""

"""Wiring from the page to the engine."""

"""Sparse CP, a layer at a time."""

"""Passes over a tensor, which every decomposition is made of."""

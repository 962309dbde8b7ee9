"""CP without sparsity, by alternating least squares."""

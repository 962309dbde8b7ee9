"""What is done to a tensor between reading and fitting."""

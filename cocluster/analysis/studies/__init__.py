"""Long computations on a prepared tensor, beside the fit. Each is its own settings, and is cached under their hash."""

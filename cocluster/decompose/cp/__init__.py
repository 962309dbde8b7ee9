"""The CP model, and the two ways to fit it."""

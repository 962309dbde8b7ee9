"""What a result means, and how far it can be trusted."""

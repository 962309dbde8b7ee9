"""What an installation keeps on disk."""

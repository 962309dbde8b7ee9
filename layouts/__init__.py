"""What is on the page: components only."""

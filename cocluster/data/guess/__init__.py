"""The second step of reading: pure functions from a file's content to a plan. Values decide, and names break ties."""

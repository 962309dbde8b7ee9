"""The last step of reading: from a file's content and a plan to a tensor. Nothing here guesses."""

"""From files and examples to labelled, prepared tensors."""

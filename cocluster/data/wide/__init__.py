"""Tables with many columns of values: which columns those are, and how rows and columns fold into modes."""

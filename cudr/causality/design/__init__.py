"""What is asked: verbs, names, connectives, and the columns that hold them."""

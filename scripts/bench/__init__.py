"""What counting costs, against stock CPython and against the other ways to count."""

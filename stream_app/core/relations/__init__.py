"""What makes objects alike. `protocol` says what a relation does, and `kinds` lists them."""

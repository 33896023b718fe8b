"""A space's values: columns by position, each stored once, and records that change them."""

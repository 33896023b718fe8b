"""What travels on the two topics: commands, outcomes, and their encodings."""

# The version of events and of everything stored. Each later release reads all earlier ones.
FORMAT = 1

# Leaves room for the key and the headers under a broker's default limit of a mebibyte.
MESSAGE_BYTES = 950_000

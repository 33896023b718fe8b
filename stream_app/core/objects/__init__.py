"""The objects of a space: their ids, their positions and their labels."""

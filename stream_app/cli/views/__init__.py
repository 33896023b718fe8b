"""How results look to a person. Each list is cut short unless `everything` is asked for."""

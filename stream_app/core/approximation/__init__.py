"""From counts to votes to sets. Start with `votes`, then `models` and `theorems`."""

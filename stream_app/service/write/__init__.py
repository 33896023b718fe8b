"""From commands to outcomes. Start with `processor`, then `intake` and `executing`."""

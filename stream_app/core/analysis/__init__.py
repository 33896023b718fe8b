"""Questions about a space. None of them changes it."""

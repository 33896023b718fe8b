"""What makes objects alike."""

"""A user's study: its subjects, recordings and labels."""

"""What the live page and the report share."""

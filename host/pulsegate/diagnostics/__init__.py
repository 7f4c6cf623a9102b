"""What `inspect` shows, and the self-test of a backend."""

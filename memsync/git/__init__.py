"""git: the remote's branch `main` over any transport, and the user's own checkouts."""

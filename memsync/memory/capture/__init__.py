"""A few lines about each finished session, from the agents' own transcripts."""

"""What `ls` shows: the items that are synced, and what is left."""

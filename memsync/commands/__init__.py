"""What the commands do. They return results, and never print."""

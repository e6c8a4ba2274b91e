"""The git repository: transport, device folders and keys."""

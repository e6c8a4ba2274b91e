"""What this device knows: records, slots, choices, its keys and its backups."""

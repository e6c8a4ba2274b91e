"""What the commands for devices, secrets, keys and purging do."""

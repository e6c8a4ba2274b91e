"""Receiving the other devices' folders, and publishing this device's."""

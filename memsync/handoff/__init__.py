"""Carrying a conversation on, on another device or in another agent."""

"""The settings of tools that people come from."""

"""Search by meaning, for a device with the `semantic` extra and a model."""

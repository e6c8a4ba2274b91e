"""Whom this device trusts, the keys of an encrypted repository, and purging."""

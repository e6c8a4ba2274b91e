"""This machine: its environment, memsync's folders and config, locks and safe writes."""

"""Places: the files, folders and config tables on this device that hold slots."""

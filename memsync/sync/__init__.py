"""The work on this device: scan the slots, record their edits, plan, and write."""

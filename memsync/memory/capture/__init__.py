"""A few lines about each finished session, from the agents' own transcripts."""

from memsync.memory.capture.collect import Report, after_session, capture

__all__ = ["Report", "after_session", "capture"]

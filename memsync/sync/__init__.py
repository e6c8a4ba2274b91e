"""The pipeline: fetch, ingest, scan, record, plan, write, publish."""

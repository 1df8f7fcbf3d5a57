"""Scoring as a running process: `web` answers HTTP requests, and `live` follows a stream."""

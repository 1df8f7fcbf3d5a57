"""JSON records: text to records, and a platform's records to posts."""

"""Sizes past which an input is refused, and the sizes of the pieces that it is read in."""

MEGABYTE = 2**20

#: One line, one CSV row, or one JSON document that is not split into lines.
RECORD_BYTES = 128 * MEGABYTE
#: Levels of brackets in one JSON record. A Bluesky thread at the API's greatest depth has 2,000.
NESTING = 5_000
#: Past `EXPANSION_FLOOR`, a file may expand to this many times its stored size. Real dumps reach 20.
EXPANSION = 500
EXPANSION_FLOOR = 64 * MEGABYTE
#: A Parquet file, workbook or zip that is itself compressed, or comes from a pipe, must be held in memory.
HELD_BYTES = 1024 * MEGABYTE
#: Archives inside archives.
ARCHIVE_DEPTH = 3
#: Memory that a workbook, or one row group of a Parquet file, may take once it is unpacked.
UNPACKED_BYTES = 4096 * MEGABYTE
TABLE_COLUMNS = 16_384
#: Rows above a table's header.
TITLE_ROWS = 50

#: Small enough to stay in the processor's cache from reading to parsing.
BLOCK_BYTES = MEGABYTE // 4
BATCH_ROWS = 1_000_000
#: The rows whose values confirm which column is which.
SAMPLE_ROWS = 10_000

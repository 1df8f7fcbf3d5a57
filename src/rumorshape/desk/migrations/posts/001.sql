-- The posts, and what is computed from them. Times are microseconds since 1970.

-- Exports that continue one another, or one unbroken stretch of a stream.
CREATE TABLE collections (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,  -- what it observed, as JSON
    stretch TEXT  -- names the stretch of a stream
);
CREATE TABLE posts (rows BLOB NOT NULL);  -- Parquet, as a reader gave them; `source` is the collection
CREATE TABLE bookmarks (stream TEXT PRIMARY KEY, bookmark TEXT NOT NULL);

-- Cascades that a later export showed to be part of another.
CREATE TABLE renamed (old TEXT PRIMARY KEY, new TEXT NOT NULL);
-- Parquet: each cascade, its size, and whether it has expired. If so, its posts go when more are added.
CREATE TABLE inventory (cascades BLOB NOT NULL);

-- The posts that came after a cascade was checked, or picked by a plain rule.
CREATE TABLE outcomes (
    cascade TEXT NOT NULL,
    seen INTEGER NOT NULL,
    later INTEGER NOT NULL,
    complete INTEGER NOT NULL,  -- the whole window has been observed
    PRIMARY KEY (cascade, seen)
) WITHOUT ROWID;
-- A sample of the forecasts, each with what then came.
CREATE TABLE forecasts (
    cascade TEXT NOT NULL,
    seen INTEGER NOT NULL,
    expected REAL NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    later INTEGER NOT NULL,
    complete INTEGER NOT NULL,
    PRIMARY KEY (cascade, seen)
) WITHOUT ROWID;

-- The scored queue. Any release may make it again from the posts, so its layout is no part of the format.
CREATE TABLE edition (
    number INTEGER PRIMARY KEY,
    about TEXT NOT NULL,  -- JSON
    cascades BLOB NOT NULL,
    stories BLOB  -- null if every cascade is a story of its own
);
CREATE TABLE trees (first TEXT PRIMARY KEY, info BLOB NOT NULL, posts BLOB NOT NULL);

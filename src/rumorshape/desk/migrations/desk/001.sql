-- What people decided. Times are microseconds since 1970.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);  -- each value is JSON

CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    who TEXT NOT NULL,
    action TEXT NOT NULL,  -- check, import, join or undo
    view TEXT NOT NULL,  -- cascade or story: what kind of row it was about
    item TEXT NOT NULL,  -- that row's id
    value TEXT,  -- the label, or the story that was joined
    note TEXT,
    random INTEGER NOT NULL DEFAULT 0,  -- the row was offered as a random pick
    probability REAL,  -- of false, as the queue gave it
    model INTEGER,  -- the detector that gave it
    undoes INTEGER REFERENCES decisions
);

-- The cascades that each decision concerns.
CREATE TABLE subjects (
    decision INTEGER NOT NULL REFERENCES decisions,
    role TEXT NOT NULL,  -- decided, sampled (in the random sample), or the plain rule that would have picked it instead
    cascade TEXT NOT NULL,
    seen INTEGER,  -- until when the cascade had been observed
    PRIMARY KEY (decision, role, cascade)
) WITHOUT ROWID;

CREATE TRIGGER decisions_are_not_changed BEFORE UPDATE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are only ever added'); END;
CREATE TRIGGER decisions_are_not_deleted BEFORE DELETE ON decisions
BEGIN SELECT RAISE(ABORT, 'decisions are only ever added'); END;

CREATE TABLE takes (cascade TEXT PRIMARY KEY, who TEXT NOT NULL, at INTEGER NOT NULL);

-- Every try at a better detector or forecaster, and every switch. The last `used` row of each kind is in use.
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,  -- detector or forecaster
    used INTEGER NOT NULL,
    file TEXT,  -- in the folder models; null for the bundled one
    summary TEXT NOT NULL,
    examples INTEGER NOT NULL,  -- the labels or cascades that the desk had
    latest_post INTEGER,  -- in the desk at that time
    learned_until INTEGER  -- when the latest cascade that it learned from was posted
);

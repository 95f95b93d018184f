"""The journal's migrations. `PRAGMA user_version` counts those applied. Append new ones; never edit a released one.

Times are seconds since 1970 in UTC. Each statement ends with a semicolon at the end of a line.
"""

_FIRST = """
CREATE TABLE streams (
    number INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    timezone TEXT,  -- NULL is the machine's
    plays_ended INTEGER NOT NULL DEFAULT 0
);

-- A reference as it was when it played, so that plays keep their titles whatever becomes of the catalogue.
CREATE TABLE editions (
    number INTEGER PRIMARY KEY,
    reference INTEGER NOT NULL,  -- the number of the first edition with this id
    id TEXT NOT NULL,
    kind TEXT NOT NULL,
    duration_s REAL NOT NULL,
    metadata TEXT NOT NULL
);
CREATE INDEX editions_by_id ON editions (id);
CREATE INDEX editions_by_advertiser ON editions (json_extract(metadata, '$.advertiser'));
CREATE INDEX editions_by_campaign ON editions (json_extract(metadata, '$.campaign'));

-- Apart from the editions, so that a search reads as few pages as it can.
CREATE TABLE edition_words (edition INTEGER PRIMARY KEY, reference INTEGER NOT NULL, words BLOB NOT NULL);

CREATE TABLE metadata_names (name TEXT PRIMARY KEY) WITHOUT ROWID;

-- Stored in the order in which reports read them, with the columns that reports need first.
CREATE TABLE plays (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    id INTEGER NOT NULL UNIQUE,
    status TEXT NOT NULL,
    kind TEXT NOT NULL,
    reference INTEGER NOT NULL REFERENCES editions,
    edition INTEGER NOT NULL REFERENCES editions,
    end REAL NOT NULL,
    complete INTEGER NOT NULL,
    at_connect INTEGER NOT NULL,
    within TEXT,
    interrupted INTEGER NOT NULL,
    found_later INTEGER NOT NULL,
    manual INTEGER NOT NULL,
    corrected INTEGER NOT NULL,
    alerted_at REAL NOT NULL,
    reference_start REAL NOT NULL,
    reference_end REAL NOT NULL,
    coverage REAL NOT NULL,
    speed REAL NOT NULL,
    pitch REAL NOT NULL,
    confidence REAL NOT NULL,
    revision INTEGER NOT NULL,
    run TEXT NOT NULL,
    sighting INTEGER NOT NULL,
    copies TEXT,
    PRIMARY KEY (stream, start, id)
) WITHOUT ROWID;
CREATE INDEX plays_by_time ON plays (status, kind, start, id, edition);
CREATE INDEX plays_by_reference ON plays (reference, status, start, id, edition);

-- The final plays of each month in UTC, summed, so that a long report reads only the plays at its edges.
CREATE TABLE tallies (
    stream INTEGER NOT NULL REFERENCES streams,
    month REAL NOT NULL,
    reference INTEGER NOT NULL REFERENCES editions,
    edition INTEGER NOT NULL REFERENCES editions,
    category TEXT NOT NULL,
    plays INTEGER NOT NULL,
    milliseconds INTEGER NOT NULL,
    PRIMARY KEY (stream, month, reference, edition, category)
) WITHOUT ROWID;

-- The sightings that make up each open play.
CREATE TABLE pieces (
    run TEXT NOT NULL,
    sighting INTEGER NOT NULL,
    play INTEGER NOT NULL,
    due REAL NOT NULL,  -- on the ledger's own clock
    piece TEXT NOT NULL,
    PRIMARY KEY (run, sighting)
) WITHOUT ROWID;
CREATE INDEX pieces_by_play ON pieces (play, due);

CREATE TABLE amendments (
    number INTEGER PRIMARY KEY,
    play INTEGER NOT NULL,
    at REAL NOT NULL,
    action TEXT NOT NULL,
    reason TEXT NOT NULL,
    before TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX amendments_by_play ON amendments (play);

-- Spans that never overlap. Whatever lies between them is an outage, so no crash can leave a second unaccounted for.
CREATE TABLE monitored (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    end REAL NOT NULL,
    searched_below INTEGER NOT NULL,
    PRIMARY KEY (stream, start)
) WITHOUT ROWID;

-- The causes of outages.
CREATE TABLE faults (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    end REAL,
    cause TEXT NOT NULL,
    announced INTEGER NOT NULL,
    PRIMARY KEY (stream, start)
) WITHOUT ROWID;

CREATE TABLE silences (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    end REAL,
    PRIMARY KEY (stream, start)
) WITHOUT ROWID;

CREATE TABLE connections (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    PRIMARY KEY (stream, start)
) WITHOUT ROWID;

CREATE TABLE titles (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    title TEXT NOT NULL,
    PRIMARY KEY (stream, start)
) WITHOUT ROWID;

CREATE TABLE events (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    at REAL NOT NULL,
    stream TEXT NOT NULL,
    kind TEXT,
    subject TEXT NOT NULL,
    body BLOB NOT NULL
);

-- The last parcel that was entered of each process that sends them.
CREATE TABLE receipts (sender TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE webhooks (name TEXT PRIMARY KEY, collected INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE deliveries (
    webhook TEXT NOT NULL,
    event INTEGER NOT NULL REFERENCES events,
    subject TEXT NOT NULL,
    state TEXT NOT NULL,
    attempts INTEGER NOT NULL,
    due REAL,  -- NULL while an earlier event of its subject is pending, and once it has failed
    error TEXT,
    PRIMARY KEY (webhook, state, event)
) WITHOUT ROWID;
CREATE INDEX deliveries_due ON deliveries (webhook, due, event) WHERE due IS NOT NULL;
CREATE INDEX deliveries_by_subject ON deliveries (webhook, subject, state, event);
CREATE INDEX deliveries_by_event ON deliveries (event);
"""

_HOLDS = """
CREATE TABLE holds (
    number INTEGER PRIMARY KEY,
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    end REAL NOT NULL,
    reason TEXT NOT NULL,
    author TEXT NOT NULL,
    at REAL NOT NULL,
    released_at REAL,
    released_by TEXT
);
CREATE INDEX holds_in_force ON holds (stream, end) WHERE released_at IS NULL;
"""

# Version 1 showed the paths of URLs, which can hold keys. A webhook's name that has stars had its key hidden already.
_REDACTED_URLS = """
UPDATE faults SET cause = redact(cause) WHERE cause LIKE '%://%';
UPDATE events SET body = CAST(
    json_set(CAST(body AS TEXT), '$.data.cause', redact(json_extract(CAST(body AS TEXT), '$.data.cause'))) AS BLOB
) WHERE type IN ('stream.down', 'stream.up') AND json_extract(CAST(body AS TEXT), '$.data.cause') LIKE '%://%';
UPDATE deliveries SET error = redact(error) WHERE error LIKE '%://%';
UPDATE OR IGNORE deliveries SET webhook = redact(webhook) WHERE webhook LIKE '%://%' AND NOT instr(webhook, '***');
UPDATE OR IGNORE webhooks SET name = redact(name) WHERE name LIKE '%://%' AND NOT instr(name, '***');
"""

_AUTHORS = """
ALTER TABLE amendments ADD COLUMN author TEXT NOT NULL DEFAULT 'operator';
UPDATE amendments SET author = 'airtally' WHERE action = 'improved';
"""

_CLOSINGS = """
ALTER TABLE plays ADD COLUMN within_music INTEGER NOT NULL DEFAULT 0;
ALTER TABLE plays ADD COLUMN outside_dates INTEGER NOT NULL DEFAULT 0;

CREATE TABLE closings (
    number INTEGER PRIMARY KEY,
    stream INTEGER REFERENCES streams,  -- NULL is every stream, also one that is added later
    day TEXT NOT NULL,
    day_start TEXT NOT NULL,
    at REAL NOT NULL,
    author TEXT NOT NULL,
    reason TEXT NOT NULL,
    reopened_at REAL,
    reopened_by TEXT,
    reopened_for TEXT
);
CREATE INDEX closings_in_force ON closings (day, day_start) WHERE reopened_at IS NULL;

-- The plays that were written after their day was closed, each with the start that it has now.
CREATE TABLE changes (play INTEGER PRIMARY KEY, stream INTEGER NOT NULL REFERENCES streams, start REAL NOT NULL);
CREATE INDEX changes_by_time ON changes (stream, start);

-- The rows that those plays had at the closing. It must keep the columns and the indexes of the table of plays.
CREATE TABLE closed_plays (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    id INTEGER NOT NULL UNIQUE,
    status TEXT NOT NULL,
    kind TEXT NOT NULL,
    reference INTEGER NOT NULL REFERENCES editions,
    edition INTEGER NOT NULL REFERENCES editions,
    end REAL NOT NULL,
    complete INTEGER NOT NULL,
    at_connect INTEGER NOT NULL,
    within TEXT,
    interrupted INTEGER NOT NULL,
    found_later INTEGER NOT NULL,
    manual INTEGER NOT NULL,
    corrected INTEGER NOT NULL,
    alerted_at REAL NOT NULL,
    reference_start REAL NOT NULL,
    reference_end REAL NOT NULL,
    coverage REAL NOT NULL,
    speed REAL NOT NULL,
    pitch REAL NOT NULL,
    confidence REAL NOT NULL,
    revision INTEGER NOT NULL,
    run TEXT NOT NULL,
    sighting INTEGER NOT NULL,
    copies TEXT,
    within_music INTEGER NOT NULL DEFAULT 0,
    outside_dates INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (stream, start, id)
) WITHOUT ROWID;
CREATE INDEX closed_plays_by_time ON closed_plays (status, kind, start, id, edition);
CREATE INDEX closed_plays_by_reference ON closed_plays (reference, status, start, id, edition);
"""

_NAMES = """
-- Empty for the recording that the id names now. For an earlier one, the digest of its audio, or 'unknown'.
ALTER TABLE editions ADD COLUMN recording TEXT NOT NULL DEFAULT '';
UPDATE editions SET recording = 'unknown'
WHERE duration_s != (SELECT duration_s FROM editions e WHERE e.id = editions.id ORDER BY number DESC LIMIT 1);

CREATE TABLE vacated_ids (id TEXT PRIMARY KEY, audio_digest TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE renamings (number INTEGER PRIMARY KEY, id TEXT NOT NULL, renaming TEXT NOT NULL);
CREATE INDEX renamings_by_id ON renamings (id);

-- For each id that plays have named as a copy, the editions under which those plays were billed.
CREATE TABLE copies (
    id TEXT NOT NULL,
    edition INTEGER NOT NULL REFERENCES editions,
    PRIMARY KEY (id, edition)
) WITHOUT ROWID;
INSERT OR IGNORE INTO copies SELECT value, edition FROM plays p, json_each(p.copies) WHERE p.copies IS NOT NULL;
"""

_OVERLAPS = """
ALTER TABLE plays ADD COLUMN overlapped INTEGER NOT NULL DEFAULT 0;
ALTER TABLE closed_plays ADD COLUMN overlapped INTEGER NOT NULL DEFAULT 0;
"""

_TOKENS = """
CREATE TABLE tokens (
    name_key BLOB PRIMARY KEY,  -- the name without case and accents
    digest TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    scope TEXT NOT NULL,
    expires_at REAL,
    created_at REAL NOT NULL,
    author TEXT NOT NULL
) WITHOUT ROWID;
"""

_ADDED_STREAMS = """
ALTER TABLE streams ADD COLUMN tags TEXT NOT NULL DEFAULT '{}';
ALTER TABLE streams ADD COLUMN archive_days REAL;
ALTER TABLE streams ADD COLUMN clip_days REAL;

CREATE TABLE added_streams (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL,
    author TEXT NOT NULL,
    at REAL NOT NULL
);
"""

_SCOPES = """
CREATE INDEX IF NOT EXISTS editions_by_label ON editions (json_extract(metadata, '$.label'));
CREATE INDEX events_of_starts ON events (subject) WHERE type = 'play.started';

-- What a search within a scope looks through: the id and the standard fields. NULL where that is all of `words`.
ALTER TABLE edition_words ADD COLUMN standard_words BLOB;
UPDATE edition_words SET standard_words = (SELECT standard_words(id, metadata) FROM editions WHERE number = edition);
"""

_SOUND = """
ALTER TABLE deliveries ADD COLUMN not_before REAL NOT NULL DEFAULT 0;

-- The alarms that were queued for people, and whose recovery has not come yet.
CREATE TABLE alarms (
    webhook TEXT NOT NULL,
    subject TEXT NOT NULL,
    event INTEGER NOT NULL,
    PRIMARY KEY (webhook, subject)
) WITHOUT ROWID;

CREATE TABLE impairments (
    stream INTEGER NOT NULL REFERENCES streams,
    impairment TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL,
    cause TEXT NOT NULL,
    PRIMARY KEY (stream, impairment, start)
) WITHOUT ROWID;
CREATE INDEX impairments_lasting ON impairments (stream) WHERE end IS NULL;

-- What the air held, by its sound. The stretches of a stream never overlap.
CREATE TABLE stretches (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    end REAL NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (stream, start)
) WITHOUT ROWID;
"""

# Incomplete spots are summed anew, so that those which an outage interrupted are no longer among the ones cut short.
_INTERRUPTED_SPOTS = """
DELETE FROM tallies WHERE category = 'cut_short';
INSERT INTO tallies
SELECT stream, CAST(strftime('%s', CAST(start AS INTEGER), 'unixepoch', 'start of month') AS REAL), reference, edition,
    iif(interrupted, 'interrupted', 'cut_short'), count(*), sum(CAST(round((end - start) * 1000) AS INTEGER))
FROM plays WHERE status = 'final' AND kind = 'spot' AND NOT (complete OR at_connect OR outside_dates)
GROUP BY 1, 2, 3, 4, 5;
"""

_DISCOVERIES = """
CREATE TABLE discoveries (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    seconds REAL NOT NULL,
    found_at REAL NOT NULL,
    reference TEXT
) WITHOUT ROWID;
CREATE TABLE discovery_words (discovery TEXT PRIMARY KEY, model TEXT NOT NULL, codes BLOB NOT NULL);

-- The airings of discoveries.
CREATE TABLE repeats (
    stream INTEGER NOT NULL REFERENCES streams,
    start REAL NOT NULL,
    discovery TEXT NOT NULL,
    end REAL NOT NULL,
    difference REAL NOT NULL,
    noted_at REAL NOT NULL,
    PRIMARY KEY (stream, start, discovery)
) WITHOUT ROWID;
CREATE INDEX repeats_by_discovery ON repeats (discovery);

CREATE TABLE compared (
    stream INTEGER NOT NULL REFERENCES streams,
    comparison TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    model TEXT NOT NULL,
    PRIMARY KEY (stream, comparison, start)
) WITHOUT ROWID;

-- The name of `stream` sorts before that of `other`, so the delay can be negative.
CREATE TABLE shared_air (
    stream INTEGER NOT NULL REFERENCES streams,
    other INTEGER NOT NULL REFERENCES streams,
    end REAL NOT NULL,
    delay_s REAL NOT NULL,
    start REAL NOT NULL,
    PRIMARY KEY (stream, other, end, delay_s)
) WITHOUT ROWID;

CREATE TABLE oddities (
    stream INTEGER NOT NULL REFERENCES streams,
    kind TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    over INTEGER NOT NULL,
    PRIMARY KEY (stream, kind, start)
) WITHOUT ROWID;
"""

_PROMOTIONS = """
-- The references that have joined the deep index, and for which the recorded air is still to be searched again.
CREATE TABLE promotions (reference TEXT PRIMARY KEY);
"""

MIGRATIONS = (
    _FIRST,
    _HOLDS,
    _REDACTED_URLS,
    _AUTHORS,
    _CLOSINGS,
    _NAMES,
    _OVERLAPS,
    _TOKENS,
    _ADDED_STREAMS,
    _SCOPES,
    _SOUND,
    _INTERRUPTED_SPOTS,
    _DISCOVERIES,
    _PROMOTIONS,
)

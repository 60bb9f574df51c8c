-- +goose Up

CREATE TABLE redial_namespaces (
  name     TEXT PRIMARY KEY,
  identity TEXT NOT NULL, -- random; Redis remembers it, and so tells this archive from any other
  commits  INTEGER NOT NULL -- Redis remembers it too, and so notices a restore
) STRICT;

CREATE TABLE redial_notifications (
  created   INTEGER NOT NULL, -- Unix microseconds
  finished  INTEGER NOT NULL, -- Unix milliseconds
  day       INTEGER NOT NULL, -- of created, in UTC, counted from 1970
  counting  INTEGER NOT NULL, -- how the totals count the row
  namespace TEXT NOT NULL,
  id        TEXT NOT NULL,
  state     TEXT NOT NULL,
  host      BLOB NOT NULL,
  merchant  BLOB NOT NULL,
  reference BLOB NOT NULL,
  details   BLOB NOT NULL, -- the record's other fields, in MessagePack
  head      BLOB NOT NULL, -- the URL, the headers and the like, in JSON
  history   BLOB NOT NULL, -- in MessagePack
  body      BLOB NOT NULL,
  PRIMARY KEY (id, namespace, created)
) STRICT;

-- No index begins with the namespace, or a planner with no statistics could take it for any query.
CREATE INDEX redial_by_state ON redial_notifications (state, namespace, created);
CREATE INDEX redial_by_merchant ON redial_notifications (merchant, namespace, state, created);
CREATE INDEX redial_by_host ON redial_notifications (host, namespace, state, created);
CREATE INDEX redial_by_reference ON redial_notifications (day, namespace, reference, state, created);
CREATE INDEX redial_by_end ON redial_notifications (finished, namespace);

CREATE TABLE redial_totals (
  namespace TEXT NOT NULL,
  kind      TEXT NOT NULL, -- day, merchant or host
  day       INTEGER NOT NULL,
  name      BLOB NOT NULL, -- of the merchant or the host
  kept      INTEGER NOT NULL, -- all rows, with those that Redial itself sent, which the other columns leave out
  delivered INTEGER NOT NULL,
  first_try INTEGER NOT NULL,
  exhausted INTEGER NOT NULL,
  cancelled INTEGER NOT NULL,
  PRIMARY KEY (namespace, kind, day, name)
) STRICT, WITHOUT ROWID;

-- Rows are only added, and deleted when they expire. A run of many requests has a row for each, and is shown as one entry.
CREATE TABLE redial_audit (
  namespace TEXT NOT NULL,
  id        TEXT NOT NULL, -- sorts by time
  run       TEXT NOT NULL, -- the same in the rows of one entry
  at        INTEGER NOT NULL, -- Unix microseconds
  actor     BLOB NOT NULL,
  action    TEXT NOT NULL,
  target    BLOB NOT NULL,
  detail    BLOB NOT NULL,
  amount    INTEGER, -- of notifications or messages; null if the action counts none
  PRIMARY KEY (id, namespace)
) STRICT;

CREATE INDEX redial_audit_by_run ON redial_audit (run, namespace, id);

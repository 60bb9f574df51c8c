-- +goose Up

CREATE TABLE redial_namespaces (
  name     text COLLATE "C" PRIMARY KEY,
  identity text COLLATE "C" NOT NULL, -- random; Redis remembers it, and so tells this archive from any other
  commits  bigint NOT NULL -- Redis remembers it too, and so notices a restore
);

CREATE TABLE redial_notifications (
  created   bigint NOT NULL, -- Unix microseconds
  finished  bigint NOT NULL, -- Unix milliseconds
  day       bigint NOT NULL, -- of created, in UTC, counted from 1970
  counting  smallint NOT NULL, -- how the totals count the row
  namespace text COLLATE "C" NOT NULL,
  id        text COLLATE "C" NOT NULL,
  state     text COLLATE "C" NOT NULL,
  host      bytea NOT NULL,
  merchant  bytea NOT NULL,
  reference bytea NOT NULL,
  details   bytea NOT NULL, -- the record's other fields, in MessagePack
  head      bytea NOT NULL, -- the URL, the headers and the like, in JSON
  history   bytea NOT NULL, -- in MessagePack
  body      bytea NOT NULL,
  PRIMARY KEY (id, namespace, created)
) WITH (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_insert_scale_factor = 0.02);

-- No index begins with the namespace, or a planner with no statistics could take it for any query.
CREATE INDEX redial_by_state ON redial_notifications (state, namespace, created);
CREATE INDEX redial_by_merchant ON redial_notifications (merchant, namespace, state, created);
CREATE INDEX redial_by_host ON redial_notifications (host, namespace, state, created);
CREATE INDEX redial_by_reference ON redial_notifications (day, namespace, reference, state, created);
CREATE INDEX redial_by_end ON redial_notifications (finished, namespace);

CREATE TABLE redial_totals (
  namespace text COLLATE "C" NOT NULL,
  kind      text COLLATE "C" NOT NULL, -- day, merchant or host
  day       bigint NOT NULL,
  name      bytea NOT NULL, -- of the merchant or the host
  kept      bigint NOT NULL, -- all rows, with those that Redial itself sent, which the other columns leave out
  delivered bigint NOT NULL,
  first_try bigint NOT NULL,
  exhausted bigint NOT NULL,
  cancelled bigint NOT NULL,
  PRIMARY KEY (namespace, kind, day, name)
) WITH (fillfactor = 70);

-- Rows are only added, and deleted when they expire. A run of many requests has a row for each, and is shown as one entry.
CREATE TABLE redial_audit (
  namespace text COLLATE "C" NOT NULL,
  id        text COLLATE "C" NOT NULL, -- sorts by time
  run       text COLLATE "C" NOT NULL, -- the same in the rows of one entry
  at        bigint NOT NULL, -- Unix microseconds
  actor     bytea NOT NULL,
  action    text COLLATE "C" NOT NULL,
  target    bytea NOT NULL,
  detail    bytea NOT NULL,
  amount    bigint, -- of notifications or messages; null if the action counts none
  PRIMARY KEY (id, namespace)
);

CREATE INDEX redial_audit_by_run ON redial_audit (run, namespace, id);

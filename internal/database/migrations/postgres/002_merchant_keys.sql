-- +goose Up

-- A row stays when its last key is deleted, so that every instance learns of that.
CREATE TABLE redial_merchant_keys (
  namespace text COLLATE "C" NOT NULL,
  merchant  bytea NOT NULL,
  version   bigint NOT NULL, -- orders the changes of all merchants
  sealed    bytea NOT NULL, -- all the merchant's keys, in MessagePack, and always sealed
  PRIMARY KEY (merchant, namespace)
);

CREATE INDEX redial_merchant_keys_by_version ON redial_merchant_keys (namespace, version);

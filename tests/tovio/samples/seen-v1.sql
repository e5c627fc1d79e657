-- A token has read src/app/main.py. The test fills in its key.
CREATE TABLE seen (holder TEXT, path BLOB, version TEXT NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (holder, path));
INSERT INTO seen VALUES ('HOLDER', X'7372632f6170702f6d61696e2e7079', 'f29f42dff7c0e23b0749c8347969e1ea3b2e6336', 1700000000000000000);
PRAGMA user_version = 1;

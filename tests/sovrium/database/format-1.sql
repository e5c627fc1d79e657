-- A database of format 1, as SQL.
PRAGMA application_id = 1399813746;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE "deals" ("id" INTEGER NOT NULL, "created_at" TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')), "updated_at" TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')), "deleted_at" TEXT, "name" TEXT, "stage" TEXT CONSTRAINT "check_stage_enum" CHECK ("stage" IN ('New', 'Won')), PRIMARY KEY ("id" AUTOINCREMENT));
INSERT INTO "deals" VALUES(1,'2027-01-02T18:39:12.572Z','2027-01-02T18:39:12.572Z',NULL,'Acme','Won');
CREATE TABLE system_schema_checksum (id TEXT PRIMARY KEY, checksum TEXT, schema TEXT, updated_at TEXT);
INSERT INTO "system_schema_checksum" VALUES('singleton','23763dee134c9f93c7d137369743faba07e677e0dd659acd8a4ff02ca7f58e73','{"tables": [{"id": 1, "name": "deals", "fields": [{"name": "name", "type": "single-line-text", "unique": true, "id": 1}, {"name": "stage", "type": "single-select", "options": ["New", "Won"], "id": 2}]}]}','2027-01-02T18:39:12.571Z');
CREATE UNIQUE INDEX "deals_name_key" ON "deals" ("name");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('deals',1);
COMMIT;

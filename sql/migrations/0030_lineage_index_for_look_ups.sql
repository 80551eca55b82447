-- Until a table has statistics, the planner takes a partial index to be tiny, and reads all of it for any statement that
-- repeats its condition. No lineage is null, but only a statement that looks one up proves that, and may use this index.
DROP INDEX groups_by_lineage;
CREATE INDEX groups_by_lineage ON groups (lineage) WHERE purged_at IS NULL AND lineage IS NOT NULL;

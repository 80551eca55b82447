-- PostgreSQL 19 proves the condition of groups_by_lineage from this constraint, and then reads the whole index for statements
-- that look no lineage up. The column is generated from uid, so it is still never null.
ALTER TABLE groups ALTER lineage DROP NOT NULL;

-- Locks the live log of a name. The id is null if that log was deleted or replaced while this waited.
SELECT (SELECT locked.id FROM groups AS locked WHERE locked.id = live.id AND locked.deleted_at IS NULL FOR NO KEY UPDATE) AS id
FROM named_groups AS live WHERE live.tenant_id = $(tenantId) AND live.name = $(name)

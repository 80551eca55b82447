-- When a file's upload began. It can hold no edit that was made later.
ALTER TABLE files ADD stored_at timestamptz NOT NULL DEFAULT now();
UPDATE files SET stored_at = touched_at WHERE isfinite(touched_at);

-- A row for each time that a log became a budget's. A log that was restored has several.
CREATE TABLE budget_logs (
  tenant_id uuid NOT NULL,
  budget_id text COLLATE "C" NOT NULL,
  group_id integer NOT NULL REFERENCES groups ON DELETE CASCADE,
  live_from timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX budget_logs_by_budget ON budget_logs (tenant_id, budget_id, live_from);
CREATE INDEX budget_logs_by_group ON budget_logs (group_id);

INSERT INTO budget_logs (tenant_id, budget_id, group_id, live_from)
SELECT known.tenant_id, known.budget_id, groups.id, groups.created_at
FROM (
  SELECT tenant_id, id AS budget_id, group_id FROM budgets
  UNION
  SELECT tenant_id, budget ->> 'id', (budget ->> 'group_id')::integer FROM trash
) AS known JOIN groups ON groups.id = known.group_id;

-- A live log that is not its budget's youngest was restored, at the moment when the last other one was trashed.
INSERT INTO budget_logs (tenant_id, budget_id, group_id, live_from)
SELECT budgets.tenant_id, budgets.id, budgets.group_id, max(trash.trashed_at)
FROM budgets
  JOIN trash ON trash.tenant_id = budgets.tenant_id AND trash.budget ->> 'id' = budgets.id
WHERE trash.group_id > budgets.group_id
GROUP BY budgets.tenant_id, budgets.id;

-- A trigger, so that the history is also kept for what an older server does.
CREATE FUNCTION record_budget_log() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.group_id IS DISTINCT FROM OLD.group_id THEN
    INSERT INTO budget_logs (tenant_id, budget_id, group_id) VALUES (NEW.tenant_id, NEW.id, NEW.group_id);
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER record_log AFTER INSERT OR UPDATE OF group_id ON budgets
FOR EACH ROW WHEN (NEW.group_id IS NOT NULL) EXECUTE FUNCTION record_budget_log();

ALTER TABLE trash
  DROP CONSTRAINT trash_kind_check,
  ADD CONSTRAINT trash_kind_check CHECK (
    kind IN (
      'deleted-group', 'displaced-group', 'replaced-log', 'deleted-attachment',
      'deleted-budget', 'displaced-budget', 'rolled-back-budget', 'reset-budget', 'replaced-file'
    )
  );

-- The replaced files whose log is still live or in the trash. A log's oldest lets a rollback reach back to its start.
CREATE VIEW files_of_kept_logs AS
SELECT entry.tenant_id, entry.id AS entry_id, log.deleted_at IS NULL AS is_log_live,
  row_number() OVER (PARTITION BY entry.tenant_id, log.id ORDER BY files.stored_at, entry.trashed_at) = 1 AS is_oldest
FROM trash AS entry
  JOIN files ON files.id = entry.file_id
  JOIN groups AS log ON log.id = (entry.budget ->> 'group_id')::integer
WHERE entry.kind = 'replaced-file'
  AND (log.deleted_at IS NULL OR EXISTS (SELECT FROM trash AS holder WHERE holder.group_id = log.id));

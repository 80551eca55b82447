-- No fewer than the tenant's groups that are live or could come to life, so that a quota far above it needs no
-- count. It only rises, until a count sets it again. Null stands for unknown.
ALTER TABLE tenants ADD group_bound bigint;
ALTER TABLE tenants ALTER group_bound SET DEFAULT 0;

-- A trigger, so that an older server's groups raise it too.
CREATE FUNCTION raise_group_bound() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  UPDATE tenants SET group_bound = tenants.group_bound + 1 WHERE tenants.id = NEW.tenant_id;
  RETURN NULL;
END $$;
CREATE TRIGGER raise_bound AFTER INSERT ON groups FOR EACH ROW EXECUTE FUNCTION raise_group_bound();

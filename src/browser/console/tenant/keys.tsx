import type { key } from '../../../http/admin/keys.ts';
import { call, type Reply, route, send, useRoute } from '../api.ts';
import { Action } from '../dialog.tsx';
import { Copyable, Section, Time } from '../parts.tsx';
import { Table } from '../table.tsx';

export function Keys({ tenant }: { tenant: string }) {
  const path = route`tenants/${tenant}/keys`;
  const { data, error } = useRoute<{ keys: Reply<typeof key>[] }>(path);

  async function create() {
    const { apiKey } = await call<{ apiKey: string }>('POST', path);
    return (
      <>
        <p>The key is shown only now.</p>
        <Copyable label="API key" text={apiKey} />
      </>
    );
  }
  const newKey = (
    <Action label="New key" title="New API key" confirm="Create key" run={create}>
      <p>A key lets an app's back end read and change all of this tenant's groups. Actual needs none.</p>
    </Action>
  );
  return (
    <Section title="API keys" action={newKey}>
      <Table
        rows={data?.keys}
        error={error}
        empty="There are no keys."
        columns={{ Key: ({ prefix }) => <code>{prefix}…</code>, Created: ({ createdAt }) => <Time at={createdAt} /> }}
        actions={({ id, prefix }) => (
          <Action
            label="Revoke"
            title={`Revoke ${prefix}…?`}
            confirm="Revoke key"
            isDestructive
            run={() => send('DELETE', route`tenants/${tenant}/keys/${id}`)}
          >
            <p>The key and every token made with it stop working. This cannot be undone.</p>
          </Action>
        )}
      />
    </Section>
  );
}

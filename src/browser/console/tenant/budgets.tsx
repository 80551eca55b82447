import type { budget } from '../../../http/admin/budgets.ts';
import { call, type Reply, route, send, useRoute } from '../api.ts';
import { Action, type Fields } from '../dialog.tsx';
import { formatBytes, Section, Time } from '../parts.tsx';
import { Table } from '../table.tsx';

type Budget = Reply<typeof budget>;

export function Budgets({ tenant }: { tenant: string }) {
  const { data, error } = useRoute<{ budgets: Budget[] }>(route`tenants/${tenant}/budgets`);
  return (
    <Section title="Budgets">
      <Table
        rows={data?.budgets}
        error={error}
        empty="No budget has been made in Actual yet."
        columns={{
          Name: ({ name, syncId, owner, sharedWith }) => (
            <>
              <bdi>{name}</bdi>
              <small>{syncId ? `Sync id ${syncId}` : 'Waits for a device to upload it'}</small>
              {owner && (
                <small>
                  Owned by {owner}
                  {sharedWith.length > 0 && `, shared with ${sharedWith.join(', ')}`}
                </small>
              )}
            </>
          ),
          Encrypted: ({ isEncrypted }) => (isEncrypted ? 'Yes' : 'No'),
          Size: ({ bytes }) => formatBytes(bytes),
          Changed: ({ updatedAt }) => <Time at={updatedAt} />,
        }}
        actions={(budget) => (
          <>
            <RollBack tenant={tenant} {...budget} />
            <Action
              label="Delete"
              title={`Delete “${budget.name}”?`}
              confirm="Delete budget"
              isDestructive
              run={() => send('DELETE', route`tenants/${tenant}/budgets/${budget.id}`)}
            >
              <p>It stops syncing and goes to the trash, from where you can restore it. Devices keep their copies.</p>
            </Action>
          </>
        )}
      />
    </Section>
  );
}

function RollBack({ tenant, id, name, isEncrypted, earliestRollback }: Budget & { tenant: string }) {
  if (earliestRollback === null) return null;
  // The field cannot name a fraction of a second.
  const earliest = new Date(Math.ceil(Date.parse(earliestRollback) / 1000) * 1000);

  async function rollBack({ to }: Fields) {
    const time = new Date(String(to)).toISOString();
    const path = route`tenants/${tenant}/budgets/${id}/rollback`;
    const { syncId, warning } = await call<{ syncId: string; warning: string }>('POST', path, { to: time });
    return (
      <>
        <p>
          The budget is back at <Time at={time} />. {warning}
        </p>
        <p>
          On each device, choose "Revert" when Actual says that syncing was reset. A program that uses Actual's API
          needs the new sync id, <code>{syncId}</code>.
        </p>
      </>
    );
  }
  return (
    <Action label="Roll back" title={`Roll “${name}” back?`} confirm="Roll back" isDestructive run={rollBack}>
      <p>
        Every edit made since this time is taken out. Each device must download the budget again, which{' '}
        <strong>discards the edits that it has not synced</strong>. The budget as it is now goes to the trash, from
        where you can undo this.
      </p>
      {isEncrypted && (
        <p>It gets the encryption password that it had then. If it had none, it is no longer encrypted.</p>
      )}
      <label>
        Go back to
        <input type="datetime-local" name="to" step={1} min={toLocalField(earliest)} required />
        <small>
          In your time zone, {Intl.DateTimeFormat().resolvedOptions().timeZone}. The earliest is{' '}
          <Time at={earliest.toISOString()} />.
        </small>
      </label>
    </Action>
  );
}

function toLocalField(time: Date): string {
  return new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

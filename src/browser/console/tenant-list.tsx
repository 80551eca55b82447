import { call, route, send, useRoute } from './api.ts';
import { Action, type Fields } from './dialog.tsx';
import { formatCount, PageHeading, Time } from './parts.tsx';
import { PAGE_ROWS, Table, usePaging } from './table.tsx';
import { describeState, describeStorage, type Tenant } from './tenant/describe.ts';

export function TenantList() {
  const { search, cursor, searchField, buttons } = usePaging();
  const { data, error } = useRoute<{ tenants: Tenant[]; cursor: string | null }>(
    route`tenants?limit=${PAGE_ROWS}&search=${search}&cursor=${cursor}`,
  );
  return (
    <>
      <PageHeading title="Tenants">
        <Action label="Restore a backup" title="Restore a backup" confirm="Restore" run={restore}>
          <p>This makes a new tenant from an archive. Its devices stay logged in.</p>
          <label>
            Archive
            <input type="file" name="archive" required />
          </label>
          <NameField />
          <label>
            <input type="checkbox" name="isCopy" />
            Make a copy of a tenant that is still here, without its password, keys and logins
          </label>
        </Action>
        <Action label="New tenant" isMain title="New tenant" confirm="Create" run={create}>
          <p>A tenant is one household, or one app.</p>
          <NameField />
        </Action>
      </PageHeading>
      {searchField('Search by name')}
      <Table
        rows={data?.tenants}
        error={error}
        empty={search ? 'No name matches.' : 'There are no tenants yet.'}
        columns={{
          Name: ({ name }) => <a href={`#/tenants/${name}`}>{name}</a>,
          State: describeState,
          'Budgets and groups': ({ usage }) => formatCount(usage.groups),
          Storage: describeStorage,
          'Last sync': ({ lastSyncAt }) => <Time at={lastSyncAt} />,
        }}
      />
      {buttons(data?.cursor)}
    </>
  );
}

function NameField() {
  return (
    <label>
      Name
      <input name="name" required autoComplete="off" autoCapitalize="none" spellCheck={false} />
      <small>Letters from a to z, digits and "-". It becomes part of the address, such as /t/smiths.</small>
    </label>
  );
}

const nameOf = ({ name }: Fields) => String(name).trim().toLowerCase();

async function create(fields: Fields): Promise<undefined> {
  const { name } = await call<{ name: string }>('POST', 'tenants', { name: nameOf(fields) });
  location.hash = `/tenants/${name}`;
}

async function restore(fields: Fields): Promise<undefined> {
  const name = nameOf(fields);
  const isCopy = fields.isCopy !== undefined;
  if (isCopy) await send('POST', 'tenants', { name });
  try {
    await send('POST', route`tenants/${name}/archive?withAccess=${!isCopy}`, fields.archive as File);
  } catch (error) {
    // The name is freed for the next try.
    if (isCopy) await send('DELETE', route`tenants/${name}`);
    throw error;
  }
  location.hash = `/tenants/${name}`;
}

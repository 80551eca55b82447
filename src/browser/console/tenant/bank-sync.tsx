import { route, send } from '../api.ts';
import { Action, type Fields } from '../dialog.tsx';
import type { Tenant } from './describe.ts';

export function BankSync({ name, bankSync }: Tenant) {
  const save = ({ url, password }: Fields) =>
    send('PATCH', route`tenants/${name}`, { bankSync: url ? { url, password } : null });
  return (
    <Action label="Bank sync" title={`Bank sync for ${name}`} confirm="Save" run={save}>
      <p>
        Bank sync is forwarded to a stock Actual server that serves this tenant alone. Without an address it is off, and
        the banks' secrets stay on that server.
      </p>
      <label>
        Its address
        <input type="url" name="url" placeholder={`http://bank-${name}:5006`} defaultValue={bankSync?.url} />
      </label>
      <label>
        Its password
        <input type="password" name="password" autoComplete="off" />
      </label>
    </Action>
  );
}

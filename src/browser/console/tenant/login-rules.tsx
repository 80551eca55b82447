import { route, send } from '../api.ts';
import { Action, type Fields } from '../dialog.tsx';
import type { Tenant } from './describe.ts';

const HOUR_SECONDS = 3600;
const SWITCHES = {
  allowPassword: 'With OpenID, the shared password still logs in, as an admin',
  createUsers: 'With OpenID, anyone whom the provider knows becomes a basic user',
  header: 'A trusted proxy gives the password in a header',
};

export function LoginRules({ name, login }: Tenant) {
  function save({ hours, withToken, ...ticked }: Fields) {
    const switches = Object.fromEntries(Object.keys(ticked).map((rule) => [rule, true]));
    const seconds = hours ? Math.round(Number(hours) * HOUR_SECONDS) : null;
    return send('PATCH', route`tenants/${name}`, {
      login: { ...switches, expiresIn: withToken ? 'provider' : seconds },
    });
  }
  const hours = typeof login?.expiresIn === 'number' ? login.expiresIn / HOUR_SECONDS : '';
  return (
    <Action label="Login rules" title={`Login rules of ${name}`} confirm="Save" run={save}>
      <fieldset>
        {(Object.keys(SWITCHES) as (keyof typeof SWITCHES)[]).map((rule) => (
          <label key={rule}>
            <input type="checkbox" name={rule} defaultChecked={login?.[rule] === true} />
            {SWITCHES[rule]}
          </label>
        ))}
        <label>
          <input type="checkbox" name="withToken" defaultChecked={login?.expiresIn === 'provider'} />
          With OpenID, a new login lasts as long as the provider's token
        </label>
      </fieldset>
      <label>
        Otherwise, the hours that it lasts
        <input type="number" name="hours" min={0} step="any" placeholder="For ever" defaultValue={hours} />
      </label>
    </Action>
  );
}

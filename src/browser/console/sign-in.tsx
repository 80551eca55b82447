import { useActionState } from 'react';
import { Refused, send } from './api.ts';
import { signIn } from './session.ts';

const WRONG_TOKEN = 'That is not the admin token.';
const FAULTS: Partial<Record<number, string>> = {
  401: WRONG_TOKEN,
  404: 'The admin API is off, or hidden at this address. The server needs SYNCLINE_ADMIN_TOKEN.',
};

async function tryToken(_lastFault: string, form: FormData): Promise<string> {
  const token = String(form.get('token')).trim();
  // A header cannot carry anything else, and the browser would report that as a failure of the network.
  if (/[^ -ÿ]/.test(token)) return WRONG_TOKEN;
  try {
    await send('GET', 'tenants?limit=1', undefined, token);
    signIn(token);
    return '';
  } catch (error) {
    return (error instanceof Refused && FAULTS[error.status]) || (error as Error).message;
  }
}

export function SignIn() {
  const [fault, submit, isBusy] = useActionState(tryToken, '');
  return (
    <main className="narrow">
      <h1>Syncline console</h1>
      <form action={submit}>
        <label>
          Admin token
          <input type="password" name="token" autoComplete="current-password" aria-describedby="where" required />
        </label>
        <p id="where">
          <small>It is SYNCLINE_ADMIN_TOKEN, or else in the file admin-token of the data folder.</small>
        </p>
        {fault && <p role="alert">{fault}</p>}
        <button type="submit" aria-busy={isBusy}>
          Sign in
        </button>
      </form>
    </main>
  );
}

import type { LoginLimit } from '../../actual/login-limit.ts';
import { bootstrap, changePassword, findPassword, logIn } from '../../actual/passwords.ts';
import { findPrefs, mergePrefs } from '../../actual/prefs.ts';
import type { App, Services } from '../services.ts';
import { loginOf, ok, readCall, readFields, visitorOf } from './access.ts';

const methodsOf = (needsBootstrap: boolean) =>
  needsBootstrap ? [] : [{ method: 'password', active: 1, displayName: 'Password' }];

export function accountRoutes(app: App, services: Services, limitLogins: LoginLimit): void {
  app.get('/account/needs-bootstrap', async (request) => {
    const { needsBootstrap } = await findPassword(await visitorOf(request, services));
    const availableLoginMethods = methodsOf(needsBootstrap);
    return ok({ bootstrapped: !needsBootstrap, loginMethod: 'password', availableLoginMethods, multiuser: false });
  });

  app.get('/account/login-methods', async (request) => {
    const { needsBootstrap } = await findPassword(await visitorOf(request, services));
    return { status: 'ok', methods: methodsOf(needsBootstrap) };
  });

  for (const [path, getToken] of [
    ['/account/bootstrap', bootstrap],
    ['/account/login', logIn],
  ] as const) {
    app.post(path, async (request) => {
      const address = request.ip ?? '';
      const db = await visitorOf(request, services);
      const { password } = await readFields(request);
      return ok({ token: await limitLogins(db, address, () => getToken(db, password)) });
    });
  }

  // A tenant is one user to Actual's apps.
  app.get('/account/validate', async (request) => {
    const { db, tenant } = await loginOf(request, services);
    return ok({
      validated: true,
      userName: '',
      permission: 'ADMIN',
      userId: tenant.accountId,
      displayName: '',
      loginMethod: 'password',
      prefs: await findPrefs(db),
    });
  });

  app.post('/account/change-password', async (request) => {
    const { db, login, fields } = await readCall(request, services);
    await changePassword(db, login, fields.password);
    services.logins.forget();
    return ok({});
  });

  app.post('/account/server-prefs', async (request) => {
    const { db, fields } = await readCall(request, services);
    await mergePrefs(db, fields.prefs);
    return ok({});
  });
}

import { expect, vi } from 'vitest';
import { Client } from '../../src/db/connect/client.ts';

/** The statements of each round trip. Leaves out the look-up of the credential, and the server's background work. */
export async function roundTripsOf({ db }, work) {
  // What earlier requests have left running, such as a quota's sum, would otherwise count now and then.
  await expect.poll(() => db.load().inUse, { interval: 1 }).toBe(0);
  // Every round trip passes through this method on its way to PostgreSQL. It still runs.
  const query = vi.spyOn(Client.prototype, 'query');
  await work();
  const trips = query.mock.calls.map(([lone]) =>
    (lone.statements ?? [lone]).map(({ name = lone }) => `${name}`.replace('batch ', '')),
  );
  query.mockRestore();
  const isBackground = (name) => /^(keys|logins|feed|devices)\//.test(name);
  return trips.filter((trip) => !trip.some(isBackground));
}

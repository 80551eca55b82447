import { vi } from 'vitest';
import { Client } from '../../src/db/connect/client.ts';

/** The statements of each round trip. Leaves out the look-up of the credential, and the server's background work. */
export async function roundTripsOf(work) {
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

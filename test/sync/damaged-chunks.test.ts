/** Chunks that are altered or lost in the database. */
import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { KiB, MiB } from '../../src/protocol/limits.ts';
import { addHousehold } from '../support/actual.ts';
import { apiClient } from '../support/api.ts';
import { isPglite, postgresTest } from '../support/database.ts';
import { message } from '../support/messages.ts';
import { runCli } from '../support/processes.ts';
import { useServer } from '../support/server.ts';

const world = useServer();

const CHUNK = 64 * KiB;
const PHOTO = randomBytes(2 * CHUNK + 100);
const SECOND = PHOTO.subarray(CHUNK, 2 * CHUNK);
const FAULTS = [
  ['altered', (table) => `UPDATE ${table} SET data = set_byte(data, 9, get_byte(data, 9) # 1)`],
  ['altered', (table) => `UPDATE ${table} SET data = substr(data, 1, 9)`],
  ['missing', (table) => `DELETE FROM ${table}`],
];
const [[, FLIP], , [, LOSE]] = FAULTS;

const cli = (...args) => runCli(args, { DATABASE_URL: world.databaseUrl });
const outcome = ({ status, body }) => (status < 300 ? status : `${status} ${body.code}`);

async function withPhoto() {
  const app = await world.addTenant();
  await app.attach('notes', 'photo', PHOTO, CHUNK);
  const [{ id }] = await world.sql('SELECT id FROM files WHERE tenant_id = $1', [app.id]);
  const { token } = (await app.request('POST', '/v1/tokens', { groups: ['notes'], access: 'write' })).body;
  return {
    app,
    writer: apiClient(world.url, token),
    damage: (change) => world.sql(`${change('file_chunks')} WHERE file_id = $1 AND number = 1`, [id]),
    read: () => app.get('notes', '/attachments/photo/chunks/1'),
    wanted: async () => (await app.get('notes', '/damaged-attachments')).body.attachments,
    forgetChecksums: () =>
      world.sql(
        'DELETE FROM chunk_checksums WHERE file_id = $1; UPDATE files SET lacks_checksums = true WHERE id = $1',
        [id],
      ),
  };
}

describe("an attachment's chunk", () => {
  test.each(FAULTS)('that is %s is not served, and only its own bytes repair it', async (fault, change) => {
    const { writer, damage, read, wanted } = await withPhoto();
    await damage(change);
    expect((await read()).body).toMatchObject({ code: 'attachment-damaged', detail: expect.stringContaining(fault) });
    expect(await wanted()).toEqual([{ id: 'photo', chunks: [1] }]);

    expect(outcome(await writer.putChunk('notes', 'photo', 1, randomBytes(CHUNK)))).toBe('409 already-exists');
    expect(outcome(await read())).toBe('409 attachment-damaged');
    expect(outcome(await writer.putChunk('notes', 'photo', 1, SECOND))).toBe(200);
    expect([await wanted(), (await read()).bytes.equals(SECOND)]).toEqual([[], true]);
  });

  test('that was found damaged is told of by every sync, until it is repaired', async () => {
    const { app, damage, read } = await withPhoto();
    const tells = async (body) => (await app.trySync('notes', body)).headers.has('syncline-damage');
    expect(await tells({ messages: [message(0)] })).toBe(false);
    await damage(FLIP);
    await read();
    expect([await tells({ messages: [message(1)] }), await tells({})]).toEqual([true, true]);
    await app.putChunk('notes', 'photo', 1, SECOND);
    expect(await tells({})).toBe(false);
  });

  postgresTest('is named by verify, which also asks the devices for it', async () => {
    const { app, damage, wanted } = await withPhoto();
    await damage(FLIP);
    const { code, stdout } = await cli('verify', '--tenant', app.name, '--repair');
    expect(stdout).toContain(`${app.name}: group "notes" differs\n  chunk 1 of the attachment "photo" is altered`);
    expect(stdout).toContain('A device that holds');
    expect([code, await wanted()]).toEqual([1, [{ id: 'photo', chunks: [1] }]]);
  });

  postgresTest('from before checksums is served, and gets one from the purge', async () => {
    const { damage, read, forgetChecksums } = await withPhoto();
    await forgetChecksums();
    expect((await read()).bytes.equals(SECOND)).toBe(true);
    await cli('purge');
    await damage(FLIP);
    expect(outcome(await read())).toBe('409 attachment-damaged');
  });

  test('that was lost before it had a checksum is filled only with manage', async () => {
    const { app, writer, damage, read, forgetChecksums } = await withPhoto();
    await forgetChecksums();
    await damage(LOSE);
    expect(outcome(await writer.putChunk('notes', 'photo', 1, SECOND))).toBe('403 forbidden');
    expect(outcome(await app.putChunk('notes', 'photo', 1, SECOND))).toBe(200);
    expect((await read()).bytes.equals(SECOND)).toBe(true);
  });
});

describe("a budget's file", () => {
  async function withBudget() {
    const home = await addHousehold(world);
    const { fileId } = await home.createBudget('budget-1', randomBytes(MiB + 100));
    const ofFile = 'file_id IN (SELECT id FROM files WHERE tenant_id = $1)';
    const change = (statement) => world.sql(`${statement} WHERE number = 1 AND ${ofFile}`, [home.tenant.id]);
    return { home, change, download: () => home.download(fileId) };
  }

  // The command needs a connection of its own.
  test.skipIf(isPglite).each(FAULTS)(
    'with a chunk that is %s is never downloaded whole, and verify names it',
    async (fault, damage) => {
      const { home, change, download } = await withBudget();
      await change(damage('file_chunks'));
      await expect(download()).rejects.toThrow();
      const { code, stdout } = await cli('verify', '--tenant', home.tenant.name);
      const line = `chunk 1 of the file of the budget "Household" (budget-1) is ${fault}`;
      expect([code, stdout]).toEqual([1, expect.stringContaining(line)]);
    },
  );

  postgresTest('from before checksums is served, and gets them from the purge', async () => {
    const { home, change, download } = await withBudget();
    await change('DELETE FROM chunk_checksums');
    await world.sql('UPDATE files SET lacks_checksums = true WHERE tenant_id = $1', [home.tenant.id]);
    expect((await download()).bytes).toHaveLength(MiB + 100);
    await cli('purge');
    await change(FLIP('file_chunks'));
    await expect(download()).rejects.toThrow();
  });
});

import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../db/database.ts';
import { fillChecksums } from '../groups/files/fill-checksums.ts';
import type { Services } from '../http/services.ts';
import { purge } from '../maintenance/purge.ts';
import { saveRetention } from '../maintenance/retention.ts';

/** A command that follows the start must find the retention, but a database that takes no writes must not hold the start up. */
const RETENTION_WAIT_MS = 3000;

/** Every server purges while it listens. Once it is stopping, `stopped` resolves after the current batch. */
export function schedulePurges(services: Services, db: Database) {
  // The database may be a standby for now, so each purge saves it again.
  const saving = saveRetention(db, { days: services.config.SYNCLINE_RETENTION_DAYS }).catch((err: unknown) =>
    services.log.warn({ err }, 'could not save the retention, which the command line goes by'),
  );
  return {
    started: Promise.race([saving, sleep(RETENTION_WAIT_MS, undefined, { ref: false })]),
    stopped: saving.then(() => purgeUntilStopped(services, db)),
  };
}

async function purgeUntilStopped({ config, log, stopping }: Services, db: Database): Promise<void> {
  const days = config.SYNCLINE_RETENTION_DAYS;
  while (config.SYNCLINE_PURGE_SECONDS > 0 && !stopping.aborted) {
    try {
      // The jitter keeps servers that started together from purging at the same time.
      const waitMs = config.SYNCLINE_PURGE_SECONDS * 1000 * (1 + Math.random() / 4);
      await sleep(waitMs, undefined, { signal: stopping, ref: false });
      await saveRetention(db, { days });
      const purged = await purge(db, days, stopping);
      if (Object.values(purged).some((count) => count > 0)) log.info(purged, 'purged');
      await fillChecksums(db, stopping);
    } catch (error) {
      if (!stopping.aborted) log.warn({ err: error }, 'the purge failed, and will run again');
    }
  }
}

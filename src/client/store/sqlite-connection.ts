/** An SQLite connection that the app uses too, and on which it may roll a transaction back at any time. */

export type Value = string | number | Uint8Array;
export type Statement = [sql: string, parameters: Value[]];

/** What `sqliteStore` needs of a driver. Either method may return a promise. docs/build/client.md has examples. */
export interface SqliteDatabase {
  /** Runs one statement that returns no rows. */
  run(sql: string, parameters: Value[]): unknown;
  /** Runs one statement, and returns its rows as objects. */
  all(sql: string, parameters: Value[]): readonly unknown[] | Promise<readonly unknown[]>;
}

const POLL_MS = 10;
/** The app may be waiting for the write inside its transaction, so the wait must end. */
const LONGEST_WAIT_MS = 5000;

export class Connection {
  readonly #database: SqliteDatabase;
  readonly #schema: string[];
  #hasSchema = false;

  constructor(database: SqliteDatabase, schema: string[]) {
    this.#database = database;
    this.#schema = schema;
  }

  async query(...[sql, parameters]: Statement): Promise<readonly unknown[]> {
    const hadSchema = this.#hasSchema;
    if (!hadSchema) for (const statement of this.#schema) await this.#database.run(statement, []);
    try {
      const rows = await this.#database.all(sql, parameters);
      this.#hasSchema = true;
      return rows;
    } catch (error) {
      // The app may have dropped the tables, or rolled back the transaction in which they were made.
      this.#hasSchema = false;
      if (!hadSchema || !/no such table/.test(String(error))) throw error;
      return this.query(sql, parameters);
    }
  }

  /**
   * Runs `change` and returns its rows, once it is committed. The app may begin a transaction just before it, so `proof`
   * must then find a row, or the change was rolled back and runs again.
   */
  async commit(change: Statement, proof: Statement): Promise<readonly unknown[]> {
    for (;;) {
      await this.#untilNoTransaction();
      const rows = await this.query(...change);
      if (rows.length === 0) return rows;
      await this.#untilNoTransaction();
      if ((await this.query(...proof)).length > 0) return rows;
    }
  }

  async #untilNoTransaction(): Promise<void> {
    for (const start = performance.now(); await this.#isInTransaction(); ) {
      if (performance.now() - start > LONGEST_WAIT_MS) {
        throw new Error(
          'the app has a transaction open on the connection, whose rollback would undo the write. Write outside it, or give the store a connection of its own.',
        );
      }
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
  }

  /** SQL cannot ask, and a BEGIN would get in the app's way. But SQLite refuses to set this level inside a transaction. */
  async #isInTransaction(): Promise<boolean> {
    const [{ synchronous }] = (await this.#database.all('PRAGMA synchronous', [])) as [{ synchronous: number }];
    try {
      await this.#database.run(`PRAGMA synchronous = ${Number(synchronous)}`, []);
      return false;
    } catch (error) {
      if (/inside a transaction/.test(String(error))) return true;
      throw error;
    }
  }
}

export interface ImportedBudget {
  id: string;
  name: string;
  /** Those in the folder. */
  messages: number;
  /** Those that the tenant did not have yet. */
  inserted: number;
  /** Against the trie that Actual's server stored. A budget that has never synced has none. */
  trie: 'matches' | 'differs' | 'none';
}

export interface ImportReport {
  budgets: ImportedBudget[];
  hasTakenPassword: boolean;
  users: number;
  logins: number;
  /** What was not taken, by design or because the folder lacks it. */
  leftOut: string[];
  warnings: string[];
  /** What may keep a device from carrying on. */
  failures: string[];
}

export type StartProgress = (label: string, total: number) => { add(amount: number): void; stop(): void };

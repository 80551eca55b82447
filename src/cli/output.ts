import { Presets, SingleBar } from 'cli-progress';
import { Problem } from '../protocol/problem.ts';

export interface ReportOptions {
  json?: boolean;
}

/** Users' text may hold escape sequences, which a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

export function report(options: ReportOptions, result: unknown, text: string, print = console.log): void {
  print(options.json ? JSON.stringify(result) : printable(text));
}

type Cell = string | number | Date | null;

function cellText(cell: Cell): string {
  if (cell instanceof Date) return cell.toISOString();
  return typeof cell === 'number' ? count(cell) : (cell ?? '-');
}

export function table(header: string[], rows: Cell[][]): string {
  const cells = [header, ...rows].map((row) => row.map(cellText));
  const widths = header.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

export function count(value: number): string {
  return Math.round(value).toLocaleString('en-US');
}

export function describeFailure(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  // A connection to a name with several addresses fails with an empty message and one error for each.
  const message = error instanceof AggregateError ? error.errors.map(describeFailure).join('; ') : error.message;
  if (error.cause === undefined) return printable(message);
  const withoutRemedy = error instanceof Problem ? message.replace(/\. .*/s, '') : message.replace(/\.$/, '');
  return printable(`${withoutRemedy}: ${describeFailure(error.cause)}`);
}

export interface ProgressBar {
  add(amount: number): void;
  stop(): void;
}

/** Draws on stderr. Where that is no terminal, it writes a line every few seconds and one at the end. */
export function progressBar(label: string, total: number, unit = 'messages'): ProgressBar {
  const bar = new SingleBar(
    {
      format: `${printable(label).replace(/[{}]/g, '').padEnd(9)} {bar} {percentage}%  {value} / {total} ${unit}`,
      formatValue: (value, _options, type) => (type === 'percentage' ? String(value).padStart(3) : count(value)),
      barsize: 30,
      noTTYOutput: true,
      notTTYSchedule: 5000,
    },
    Presets.shades_classic,
  );
  bar.start(total, 0);
  return { add: (amount) => bar.increment(amount), stop: () => bar.stop() };
}

/** The pieces that several of the console's pages are made of. */
import { type ReactNode, useState } from 'react';

const BYTE_UNITS = ['bytes', 'kB', 'MB', 'GB', 'TB'];

export const formatCount = (count: number) => count.toLocaleString('en');

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), BYTE_UNITS.length - 1);
  return `${(bytes / 1000 ** power).toLocaleString('en', { maximumFractionDigits: 1 })} ${BYTE_UNITS[power]}`;
}

export function Time({ at }: { at: string | null }) {
  if (at === null) return 'Never';
  return (
    <time dateTime={at} title={at}>
      {new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' })}
    </time>
  );
}

export const takeFocus = (element: HTMLElement | null) => element?.focus();

/** It takes the focus, so that the keyboard and a screen reader start at the top of a new page. */
export function PageHeading({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="heading">
      <h1 tabIndex={-1} ref={takeFocus}>
        {title}
      </h1>
      <div className="actions">{children}</div>
    </div>
  );
}

export function Section({ title, action, children }: { title: string; action?: ReactNode; children: ReactNode }) {
  return (
    <section aria-label={title} tabIndex={-1}>
      <div className="heading">
        <h2>{title}</h2>
        {action}
      </div>
      {children}
    </section>
  );
}

/** Text that is to be sent to someone, or kept. */
export function Copyable({ label, text }: { label: string; text: string }) {
  const [isCopied, setCopied] = useState(false);
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    // biome-ignore lint/a11y/noRedundantRoles: The style sheet joins a field and its button by this role.
    <fieldset role="group">
      <input aria-label={label} value={text} readOnly onFocus={({ target }) => target.select()} />
      {isSecureContext && <input type="button" value={isCopied ? 'Copied' : 'Copy'} onClick={copy} />}
    </fieldset>
  );
}

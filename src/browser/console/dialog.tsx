/** Every action runs through one dialog: it says what will happen, asks, and then shows what came of it. */
import { createContext, type FormEvent, type ReactNode, useContext, useEffect, useId, useState } from 'react';
import { mutate } from 'swr';
import { takeFocus } from './parts.tsx';

export type Fields = Partial<Record<string, FormDataEntryValue>>;

export interface Question {
  title: string;
  /** The explanation, and any fields. */
  children: ReactNode;
  /** The label of the button that goes ahead. */
  confirm: string;
  isDestructive?: boolean;
  /** The dialog stays open to show what it resolves to, unless that is nothing or only the server's reply. */
  run(fields: Fields): Promise<ReactNode | Response>;
}

const Ask = createContext<(question: Question, button: HTMLElement) => void>(() => {});

/** The dialog lives above the page, so that it outlasts the row whose button opened it. */
export function Dialogs({ children }: { children: ReactNode }) {
  const [open, setOpen] = useState<{ question: Question; place: HTMLElement | null; at: number }>();

  useEffect(() => {
    const close = () => setOpen(undefined);
    addEventListener('hashchange', close);
    return () => removeEventListener('hashchange', close);
  }, []);

  function onClose(): void {
    // The browser gives the focus back to the button, unless its row is gone.
    if (!document.activeElement?.closest('main')) open?.place?.focus();
    setOpen(undefined);
  }
  return (
    <Ask value={(question, button) => setOpen({ question, place: button.closest('section'), at: performance.now() })}>
      {children}
      {/* A dialog reports its closing late. Without the key, that would close the next one. */}
      {open && <Dialog key={open.at} {...open.question} onClose={onClose} />}
    </Ask>
  );
}

export function Action({ label, isMain, ...question }: Question & { label: string; isMain?: boolean }) {
  const ask = useContext(Ask);
  return (
    <button
      type="button"
      className={isMain ? '' : 'outline secondary'}
      onClick={({ currentTarget }) => ask(question, currentTarget)}
    >
      {label}
    </button>
  );
}

const showModal = (dialog: HTMLDialogElement | null) => dialog?.showModal();

function Dialog({ title, children, confirm, isDestructive, run, onClose }: Question & { onClose(): void }) {
  const [state, setState] = useState<{ isBusy?: boolean; fault?: string; outcome?: ReactNode }>({});
  const titleId = useId();

  async function submit(event: FormEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (state.isBusy) return;
    const form = event.currentTarget;
    setState({ isBusy: true });
    try {
      const outcome = await run(Object.fromEntries(new FormData(form)));
      await mutate(() => true);
      if (outcome && !(outcome instanceof Response)) setState({ outcome });
      else form.closest('dialog')?.close();
    } catch (error) {
      setState({ fault: (error as Error).message });
    }
  }

  return (
    <dialog
      ref={showModal}
      aria-labelledby={titleId}
      onClose={onClose}
      onCancel={(event) => state.isBusy && event.preventDefault()}
    >
      <article>
        <h2 id={titleId}>{title}</h2>
        {state.outcome ? (
          <form key="outcome" method="dialog">
            <div role="status">{state.outcome}</div>
            <footer>
              <button type="submit" ref={takeFocus}>
                Done
              </button>
            </footer>
          </form>
        ) : (
          <form onSubmit={submit}>
            {children}
            {state.fault && <p role="alert">{state.fault}</p>}
            <footer>
              <button
                type="button"
                className="outline secondary"
                disabled={state.isBusy}
                onClick={({ currentTarget }) => currentTarget.closest('dialog')?.close()}
              >
                Cancel
              </button>
              <button type="submit" className={isDestructive ? 'danger' : ''} aria-busy={state.isBusy}>
                {confirm}
              </button>
            </footer>
          </form>
        )}
      </article>
    </dialog>
  );
}

/** The admin token, which is kept for as long as the tab. */
import { useSyncExternalStore } from 'react';

const KEY = 'syncline-admin-token';
const changes = new EventTarget();

export const readToken = () => sessionStorage.getItem(KEY);

export function signIn(token: string): void {
  sessionStorage.setItem(KEY, token);
  changes.dispatchEvent(new Event('change'));
}

export function signOut(): void {
  sessionStorage.removeItem(KEY);
  changes.dispatchEvent(new Event('change'));
}

function subscribe(onChange: () => void): () => void {
  changes.addEventListener('change', onChange);
  return () => changes.removeEventListener('change', onChange);
}

export const useToken = () => useSyncExternalStore(subscribe, readToken);

import { useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';
import { Dialogs } from './dialog.tsx';
import { signOut, useToken } from './session.ts';
import { SignIn } from './sign-in.tsx';
import { TenantPage } from './tenant/page.tsx';
import { TenantList } from './tenant-list.tsx';

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}

function Console() {
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [, name] = /^#\/tenants\/([a-z0-9-]+)$/.exec(hash) ?? [];
  if (useToken() === null) return <SignIn />;
  return (
    <Dialogs>
      <nav className="container">
        <ul>
          <li className="brand">Syncline</li>
          <li>
            <a href="#/">Tenants</a>
          </li>
        </ul>
        <div className="actions">
          <button type="button" className="outline secondary" onClick={signOut}>
            Sign out
          </button>
        </div>
      </nav>
      <main className="container">{name ? <TenantPage key={name} name={name} /> : <TenantList />}</main>
    </Dialogs>
  );
}

createRoot(document.getElementById('console') as HTMLElement).render(<Console />);

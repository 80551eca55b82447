/** A browser never sends a link's fragment, so this hands its secret to the server in a form. */
function openLink(): void {
  // A mail or chat app may have taken the punctuation after the link for a part of it.
  const [, secret] = /^#([\w-]+)/.exec(location.hash) ?? [];
  const field = document.querySelector<HTMLInputElement>('#link input');
  if (!secret || !field) return;
  field.value = secret;
  field.form?.submit();
}

addEventListener('hashchange', openLink);
openLink();

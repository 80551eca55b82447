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

// The second click of a double click would find the link used, and hide the answer to the first.
let isSent = false;
addEventListener('submit', (event) => {
  if (isSent) event.preventDefault();
  isSent = true;
});
addEventListener('pageshow', () => {
  isSent = false;
});

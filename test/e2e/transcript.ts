const RANDOM = /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/** Each answer that `script` notes, with the ids that a server draws numbered in their order of appearance. */
export async function transcriptOf(script) {
  const transcript = [];
  const ids = [];
  const numbered = (id) => `id ${ids.includes(id) ? ids.indexOf(id) : ids.push(id) - 1}`;
  await script(async (step, request) => {
    const { status, headers, bytes, body } = await request;
    const text = JSON.stringify(body ?? bytes.toString(), (key, value) => (key === 'token' ? 'a token' : value));
    const [type, method] = ['content-type', 'x-actual-sync-method'].map((name) => headers.get(name));
    transcript.push({ step, status, type, method, body: JSON.parse(text.replace(RANDOM, numbered)) });
    return body;
  });
  return transcript;
}

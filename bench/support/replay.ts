import { runCli } from '../../test/support/processes.ts';

/** Resolves to the milliseconds that `syncline replay` takes to send `count` messages up and down. */
export async function replay({ url, token }, count) {
  const args = ['replay', '--json', '--messages', String(count), '--url', url];
  const { code, stdout, stderr } = await runCli(args, { SYNCLINE_KEY: token });
  if (code !== 0) throw new Error(stderr);
  const { upload, download } = JSON.parse(stdout);
  return (upload.seconds + download.seconds) * 1000;
}

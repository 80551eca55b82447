/** The tests that cannot hold on a distributed database, by a part of their names. */
export const NOT_APPLICABLE = [
  // Groups share no commits there.
  'groups that share a commit each get only their own messages',
  "a tenant's flood gets commits of its own",
  // This database has the extension.
  'without the extension, distribute changes nothing',
];

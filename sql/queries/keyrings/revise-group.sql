-- Locks the group's state row, so that changes to its keyring take turns. The new revision fails any write that was
-- checked against the keyring before. Returns no row if the group was deleted.
SELECT WHERE revise_state($(groupId))

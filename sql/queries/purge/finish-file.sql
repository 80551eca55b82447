DELETE FROM dropped_files WHERE id = $(id)

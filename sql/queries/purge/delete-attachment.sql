DELETE FROM attachments WHERE id = $(id) RETURNING id

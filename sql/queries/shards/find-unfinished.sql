SELECT WHERE has_unfinished_commits()

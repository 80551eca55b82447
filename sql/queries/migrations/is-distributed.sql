SELECT FROM migrations WHERE name = 'distributed'

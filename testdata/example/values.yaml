db:
  host: db-a

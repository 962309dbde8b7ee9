"""Running jobs: a queue in the server, and a process for each job, here or on a worker."""

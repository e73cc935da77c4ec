"""The Prefect server and worker that flows run under, and how a process finds them."""

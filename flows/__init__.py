"""Entry points: the Prefect flows and the command line. Order, retries and progress; no logic."""

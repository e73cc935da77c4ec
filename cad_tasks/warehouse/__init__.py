"""The only stage that opens the database. It stores and fetches, and decides nothing."""

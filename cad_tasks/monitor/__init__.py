"""Whether a model still fits its patients: drift in new rows, and outcomes arriving later."""

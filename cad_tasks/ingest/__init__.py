"""From a hospital's files to typed rows, with quarantine, expectations and drafting."""

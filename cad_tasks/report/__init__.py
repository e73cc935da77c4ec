"""The morning report, model cards, index and worklist: facts in, files out."""

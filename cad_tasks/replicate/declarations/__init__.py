"""One module a paper: its method, its settings and every figure that its text gives."""

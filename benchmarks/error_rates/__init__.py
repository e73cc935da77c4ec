"""How often the gate and monitoring are wrong, by simulation."""

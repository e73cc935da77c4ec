"""The steps of a night and of the commands: each joins a stage to the warehouse."""

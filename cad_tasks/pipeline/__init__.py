"""The steps of a night, each joining a stage to the warehouse."""

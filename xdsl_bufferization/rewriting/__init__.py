"""The ways to change IR that all stages share. Each tells the listeners of the walk."""

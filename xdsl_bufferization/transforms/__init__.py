"""One module per pass, named as the pass: its patterns, then its ModulePass."""

"""One module or package for each pass, named as the pass, and the stages that they share."""

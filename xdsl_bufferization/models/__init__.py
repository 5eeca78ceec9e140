"""One module per dialect: how its ops implement the interfaces."""

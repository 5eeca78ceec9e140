"""How the ops of the stock dialects implement the interfaces."""

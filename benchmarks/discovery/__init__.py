"""What searching and comparing the air's words costs, and what a look-back through them finds."""

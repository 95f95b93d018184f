"""How long the reports take over a large journal."""

"""How fast the dashboard and the API answer on a large installation."""

"""The methods that turn samples into 16-bit words."""

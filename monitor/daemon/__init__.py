"""Wiring: it joins the runtime, delivery and the web, and chooses one machine or a cluster."""

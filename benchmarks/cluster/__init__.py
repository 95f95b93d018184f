"""A cluster under faults, and a hub under the load of many streams."""

"""What the air shows when it is compared with itself: unknown things that repeat, relays, divergences and loops."""

"""Multi-turn scenarios, and the same with and without a skill."""

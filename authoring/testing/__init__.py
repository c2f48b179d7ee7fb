"""Running fixtures and scenarios, and judging the answers."""

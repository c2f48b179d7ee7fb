"""Finding log files, recognising their format, and mapping it onto the request columns."""

"""Results as Markdown tables."""


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)  # noqa: T201


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))

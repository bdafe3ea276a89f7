"""Cutting a range into the blocks that bound memory."""

# Until it has freed a larger block, glibc gives each tile's pages back and faults them in again.
bytes(2**23)


def blocks(length: int, size: int) -> list[slice]:
    """Consecutive slices of `size` items (at least one) that cover `length`."""
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def blocks_of(span: slice, size: int) -> list[slice]:
    """The same for the items from `span.start` up to `span.stop`."""
    size, stop = max(1, size), span.stop
    return [slice(start, min(start + size, stop)) for start in range(span.start, stop, size)]

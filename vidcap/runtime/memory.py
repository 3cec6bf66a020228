"""Recognising that memory has run out. This needs no torch, so any handler can ask."""

# Only CUDA's allocator has an error class of its own. The others raise a plain RuntimeError.
_SIGNS = ("out of memory", "_STATUS_ALLOC_FAILED", "DefaultCPUAllocator")


def is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _SIGNS)

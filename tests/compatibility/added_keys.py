"""A later release may add keys to a stored format, but may not change or remove one."""


def drop_added_keys(value, released):
    """Return a JSON value without the keys that its counterpart `released` lacks, as keys may be added."""
    if isinstance(value, dict) and isinstance(released, dict):
        return {key: drop_added_keys(item, released[key]) for key, item in value.items() if key in released}
    if isinstance(value, list) and isinstance(released, list) and len(value) == len(released):
        return list(map(drop_added_keys, value, released))
    return value

BLOCK = 128


def add(left, right):
    """Adds two blocks."""
    result = []
    for index in range(min(BLOCK, len(left))):
        result.append(left[index] + right[index])
    return result

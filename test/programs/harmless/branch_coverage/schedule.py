def rate(step):
    if step > 100:
        return 0
    for boundary in (1, 2):
        if step < boundary:
            break
    else:
        return 0.01
    try:
        return 1 / step
    except ZeroDivisionError:
        return 1

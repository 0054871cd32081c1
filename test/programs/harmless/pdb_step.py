import pdb


def double(value):
    result = value * 2
    return result


def main():
    total = 0
    for step in range(3):
        if step == 1:
            pdb.Pdb(nosigint=True, readrc=False).set_trace()
        total += double(step)
    print("total", total)


main()

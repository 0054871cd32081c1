# Each object must die on the line on which a plain run frees it, though the debugger has looked at it.
import weakref


class Buffer:
    def __init__(self, name):
        weakref.finalize(self, print, "freed", name)


def returns():
    held = Buffer("at the return")
    print("returning")  # break
    return 1


def deletes():
    first, second = Buffer("by del"), [Buffer("by rebinding")]
    print("deleting")  # break
    del first
    print("rebinding")
    second = None
    print("leaving")


def raises():
    held = Buffer("with the exception")
    print("raising")  # break
    print("now")
    raise ValueError


def stops_inside(argument):
    print("inside")  # break
    return 1


def calls():
    outer = Buffer("in the caller")
    stops_inside(Buffer("as an argument"))
    print("called")
    del outer
    print("deleted")


def catches():
    try:
        raises()
    except ValueError:
        print("caught")


for function in (returns, deletes, catches, calls):
    function()
    print("after", function.__name__)

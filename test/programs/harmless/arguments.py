import argparse
import os
import sys

print(sys.argv, __name__, __file__, __spec__, type(__loader__).__name__)
print(sys.path[0] == os.getcwd(), len(sys.path), sorted(globals()))
parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int)
parser.parse_args()

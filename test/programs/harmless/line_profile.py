from line_profiler import LineProfiler

profiler = LineProfiler()


@profiler
def accumulate(count):
    total = 0
    for index in range(count):
        if index % 3:
            total += index
    return total


print(accumulate(30))
for (_, first_line, name), lines in profiler.get_stats().timings.items():
    print(name, first_line, [(line, hits) for line, hits, _ in lines])

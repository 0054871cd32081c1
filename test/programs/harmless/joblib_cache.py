import joblib

memory = joblib.Memory("cache", verbose=0)


@memory.cache
def features(size):
    print("computing", size)
    return [index**2 for index in range(size)]


def total(size):
    result = 0
    for index in range(size):
        result += index
    return result


print(features(3), features(4))
print(joblib.Parallel(n_jobs=2)(joblib.delayed(total)(size) for size in range(5)))

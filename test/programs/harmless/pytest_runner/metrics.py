def accuracy(guesses, labels):
    right = 0
    for guess, label in zip(guesses, labels):
        right += guess == label
    return right / len(labels)

import random
import statistics

from memstep_probe.ledger.line_totals import Deltas, Phase, Total


def test_the_typical_delta_is_the_median_and_one_that_happened():
    generator = random.Random(1)
    for _ in range(200):
        values, deltas = [generator.randrange(-5, 5) * 512 for _ in range(generator.randrange(1, 12))], Deltas()
        for value in values:
            deltas.add(value, None)
        assert deltas.median() in (statistics.median_low(values), statistics.median_high(values))


def test_endless_different_deltas_take_bounded_room_and_keep_their_extremes():
    generator = random.Random(2)
    values, deltas = [generator.randrange(10**6) for _ in range(50_000)], Deltas()
    for value in values:
        deltas.add(value, None)
    assert len(deltas.counts) <= 200
    assert (min(deltas.counts), max(deltas.counts)) == (min(values), max(values))
    assert deltas.median() in values
    assert abs(deltas.median() - statistics.median(values)) < 10**5


def test_a_longer_evaluation_does_not_outvote_training():
    total = Total()
    for phase, delta, count in (Phase.OUTSIDE_WITHOUT_GRADIENTS, -3, 50), (Phase.IN_LOOP, 9, 1), (Phase.IN_LOOP, 4, 2):
        for _ in range(count):
            total.deltas_for(phase).add(delta, None)
    figures = total.figures()
    assert (figures["typicalBytes"], figures["withoutGradients"]["typicalBytes"]) == (4, -3)

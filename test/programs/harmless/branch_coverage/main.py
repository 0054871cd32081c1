import coverage

measure = coverage.Coverage(branch=True, data_file=None, include=["schedule.py"])
measure.start()
import schedule  # noqa: E402

print([schedule.rate(step) for step in range(4)])
measure.stop()
(file,) = measure.get_data().measured_files()
print(sorted(measure.get_data().arcs(file)))
measure.report(show_missing=True)

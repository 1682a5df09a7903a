# Every run has metrics.csv, whatever the logger. Nothing leaves the machine.
{}

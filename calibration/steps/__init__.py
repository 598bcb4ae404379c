"""The calibration steps. To add one, subclass `RigStep` or `SweepStep` and list it in `PLANS`."""

"""Running a trained network over a film."""

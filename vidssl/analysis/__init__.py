"""What is in the footage: shots, motion, and where the references belong."""

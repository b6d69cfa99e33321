"""Fitting a network to one film."""

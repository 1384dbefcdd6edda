"""Resistors, capacitors, inductors, their couplings, and transmission lines."""

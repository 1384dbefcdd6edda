"""Expressions: `syntax` parses them, and `terms` holds their values. The others define the functions."""

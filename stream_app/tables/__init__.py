"""Turns users' files and DataFrames into plans, and results into files."""

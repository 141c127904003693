"""Helps with the labels themselves: which rows to label next, and which labels are wrong."""

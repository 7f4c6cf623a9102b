"""The model file, front ends, classifiers and the shipped models."""

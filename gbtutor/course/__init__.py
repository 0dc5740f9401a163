"""The notebook machinery: sources, parameters, exercises, runs and learner copies."""

"""The skills of a project, with their plugins, trigger sets and scenario files."""

"""One module a subcommand: workspace in, workspace out."""

"""The control process: it serves the control socket, changes revisions and learns from feedback."""

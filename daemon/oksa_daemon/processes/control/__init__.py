"""The control socket: keys, revisions, and the requests of engineers. Only `role` needs a running line."""

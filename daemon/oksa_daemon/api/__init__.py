"""The control socket's protocol and requests, shared by the station and the engineer's tools."""

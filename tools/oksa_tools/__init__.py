"""The engineer's side: command line, training, evaluation, studio and simulators."""

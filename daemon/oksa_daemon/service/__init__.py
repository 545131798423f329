"""Life under systemd: readiness, the watchdog and the journal. Outside systemd none of it is needed."""

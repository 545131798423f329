"""The appliance: processes, cameras, PLC, remote control and records."""

"""A whole station on generated boards, with a simulated PLC."""
